//! Moments in UTC, as users write them and as DER holds them.

use std::fmt;

use brine_runtime::prelude::*;
use brine_value::FromValue;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use yasna::tags::{TAG_GENERALIZEDTIME, TAG_UTCTIME};

use crate::der::Der;

const WRITTEN: &str = "%Y-%m-%d %H:%M:%S";
const ENCODED: &str = "%Y%m%d%H%M%SZ";
const SECONDS_A_DAY: f64 = 86_400.0;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Time(DateTime);

impl Time {
    pub fn now() -> Self {
        Self(TimeZone::UTC.to_datetime(Timestamp::now()))
    }

    pub fn in_days(days: f64) -> Result<Self> {
        let second = Timestamp::now().as_second().saturating_add((days * SECONDS_A_DAY) as i64);
        match Timestamp::from_second(second).map(|moment| TimeZone::UTC.to_datetime(moment)) {
            Ok(moment) if moment.year() > 0 => Ok(Self(moment)),
            _ => bail!(Invocation, "{days} days from now is not a date that a certificate can hold"),
        }
    }

    pub fn parse(der: &Der) -> Option<Self> {
        let text = der.as_text();
        let century = match der.tag() {
            TAG_UTCTIME if text.as_str() < "50" => "20",
            TAG_UTCTIME => "19",
            TAG_GENERALIZEDTIME => "",
            _ => return None,
        };
        DateTime::strptime(ENCODED, format!("{century}{text}")).ok().map(Self)
    }

    /// The form with two digits for the year, where RFC 5280 asks for that.
    pub fn to_der(self) -> Der {
        let long = self.to_generalized();
        match self.0.year() {
            1950..2050 => Der::primitive(TAG_UTCTIME, &long.contents()[2..]),
            _ => long,
        }
    }

    pub fn to_generalized(self) -> Der {
        Der::primitive(TAG_GENERALIZEDTIME, self.0.strftime(ENCODED).to_string())
    }
}

impl FromValue for Time {
    fn from_value(value: Value) -> Result<Self> {
        match DateTime::strptime(WRITTEN, value.to_string()) {
            Ok(moment) => Ok(Self(moment)),
            Err(_) => bail!(Invocation, "time data '{value}' does not match format '{WRITTEN}'"),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.strftime(WRITTEN))
    }
}
