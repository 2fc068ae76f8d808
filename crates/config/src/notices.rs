//! Settings that Brine cannot use: those of the wrong type, and those that it lacks.

use brine_text::suggest;
use brine_value::{Error, ErrorKind, Place, Result, Value, bail};

use crate::setting::{Class, Setting};
use crate::table::SETTINGS;
use crate::{Config, sdb};

/// Only a setting that Brine reads has to have its type.
pub(crate) fn check_type(name: &str, value: &Value) -> Result<()> {
    let Some(setting) = Setting::find(name).filter(|setting| setting.class() == Class::Honoured) else {
        return Ok(());
    };
    if value.as_str().is_some_and(|text| text.starts_with(sdb::SCHEME)) {
        let message = format!("Config option '{name}' has an sdb:// address that cannot be resolved");
        let hint = "it needs a profile in the configuration, with the driver 'env' or 'yaml' and no 'gpg'";
        return Err(Error::new(ErrorKind::Config, message).with_hint(hint));
    }
    match setting.wanted_instead_of(value) {
        Some(wanted) => bail!(
            Config,
            "Config option '{name}' with value {value} has an invalid type of {}, \
             a {wanted} is required for this option",
            value.type_name()
        ),
        None => Ok(()),
    }
}

impl Config {
    /// A sentence for each setting that the user changed and that Brine lacks, or that looks misspelt.
    pub fn notices(&self) -> Vec<String> {
        let notice = |name| match self.places.get(name) {
            Some(place) => format!("The setting '{name}' ({place}) is not supported and has no effect"),
            None => format!("The setting '{name}' is not supported and has no effect"),
        };
        let misspelt = self.misspelt().map(|(name, place, meant)| {
            format!("There is no setting '{name}' ({place}); did you mean '{meant}'?")
        });
        self.lacking().map(notice).chain(misspelt).collect()
    }

    /// The settings that the user changed and that Brine lacks.
    pub fn lacking(&self) -> impl Iterator<Item = &'static str> {
        self.changed()
            .filter(|it| matches!(it.class(), Class::Lacking | Class::Protective))
            .map(Setting::name)
    }

    pub fn place_of(&self, name: &str) -> Option<&Place> {
        self.places.get(name)
    }

    /// Each unknown name, with its place and the setting that was probably meant.
    /// Trees keep their own data in these files too, so only a near miss of a compound name counts.
    pub fn misspelt(&self) -> impl Iterator<Item = (&str, &Place, &'static str)> {
        let unknown = self.given.keys().filter(|name| name.contains('_') && Setting::find(name).is_none());
        unknown.filter_map(|name| {
            let place = self.places.get(&**name)?;
            let honoured = SETTINGS.iter().filter(|setting| setting.class() == Class::Honoured);
            let meant = suggest::closest(name, honoured.map(Setting::name))?;
            Some((&**name, place, meant))
        })
    }

    /// Those of [`Self::lacking`] that ask for a protection.
    pub fn unprotected(&self) -> impl Iterator<Item = &'static str> {
        let applies = |setting: &&Setting| {
            setting.default(self.role).is_some() || setting.default(self.role.other()).is_none()
        };
        let protective = self.changed().filter(|setting| setting.class() == Class::Protective);
        protective.filter(applies).map(Setting::name)
    }

    /// Fails if a setting asks for a protection that Brine lacks. Daemons call it before they start.
    pub fn check_security(&self) -> Result<()> {
        let Some(name) = self.unprotected().next() else { return Ok(()) };
        let message = format!("The setting '{name}' is not supported, and ignoring it would weaken security");
        let mut error = Error::new(ErrorKind::Config, message).with_hint("remove it to start without it");
        error.places_mut().extend(self.places.get(name).cloned());
        Err(error)
    }

    fn changed(&self) -> impl Iterator<Item = &'static Setting> {
        (self.given.iter())
            .filter_map(|(name, value)| Setting::find(name).filter(|it| it.is_changed_by(value, self.role)))
    }
}
