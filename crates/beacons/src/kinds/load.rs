//! `load`: load averages outside their bounds.

use brine_runtime::prelude::*;

use super::number_in;
use crate::beacon::Beacon;
use crate::settings::{Settings, list_or, quantity, strict_flag};

/// Each as the beacon names it, and as `status.loadavg` does.
const SPANS: [(&str, &str); 3] = [("1m", "1-min"), ("5m", "5-min"), ("15m", "15-min")];
const PAIRS: &str = "load beacon: 1m, 5m and 15m items must be a list of two items.";

struct Load {
    /// An index into [`SPANS`], with the lowest and the highest that are usual.
    bounds: Vec<(usize, f64, f64)>,
    on_change_only: bool,
    last: Option<Vec<f64>>,
    emits_at_startup: bool,
}

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    let flag = |key| {
        strict_flag(
            settings.get(key),
            &format!("Configuration for load beacon option {key} must be a boolean."),
        )
    };
    let emits_at_startup = flag("emitatstartup")?.unwrap_or(true);
    let on_change_only = flag("onchangeonly")?.unwrap_or(false);
    let averages = settings.require("averages", "Averages configuration is required for load beacon.")?;
    let mut bounds = Vec::new();
    for (index, (span, _)) in SPANS.iter().enumerate() {
        let Some(pair) = averages.get(*span) else { continue };
        let [low, high] = &list_or(&pair, &format!("Averages configuration for {PAIRS}"))?[..] else {
            bail!(Config, "Configuration for {PAIRS}");
        };
        bounds.push((index, quantity(span, low)?, quantity(span, high)?));
    }
    if bounds.is_empty() {
        bail!(Config, "Averages configuration for load beacon must contain 1m, 5m or 15m items.");
    }
    settings.expect(&["averages", "emitatstartup", "onchangeonly"]);
    Ok(Box::new(Load { bounds, on_change_only, last: None, emits_at_startup }))
}

impl Beacon for Load {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        let answer = context.call("status.loadavg", args![])?;
        let averages = SPANS.iter().map(|(_, key)| number_in(&answer, key)).collect::<Result<Vec<_>>>()?;
        let last = self.last.replace(averages.clone());
        let is_news = self.bounds.iter().any(|&(index, low, high)| {
            let side = |average: f64| (average < low, average > high);
            let is_outside = side(averages[index]) != (false, false);
            let is_fresh =
                || last.as_ref().map_or(self.emits_at_startup, |it| side(it[index]) != side(averages[index]));
            is_outside && (!self.on_change_only || is_fresh())
        });
        Ok(Vec::from_iter(is_news.then(|| SPANS.iter().map(|(span, _)| *span).zip(averages).collect())))
    }
}
