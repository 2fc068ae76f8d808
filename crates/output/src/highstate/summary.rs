//! The totals under a minion's states.

use std::fmt::Write;

use brine_value::{Value, float_repr};

use super::compress::MERGED_CHANGES;
use super::report::Report;
use crate::Options;
use crate::palette::{Color, Palette};

#[derive(Default)]
pub(super) struct Summary {
    pub changed: usize,
    pub warnings: usize,
    succeeded: usize,
    failed: usize,
    /// Those that a dry run would change.
    pending: usize,
    total: usize,
    serial_milliseconds: f64,
    /// Parallel states overlap, so only the longest counts.
    parallel_milliseconds: f64,
}

impl Summary {
    pub fn count(&mut self, report: &Report, has_changed: bool) {
        match report.result {
            Value::Bool(true) => self.succeeded += report.count,
            Value::Bool(false) => self.failed += report.count,
            Value::None => self.pending += report.count,
            _ => {}
        }
        self.total += report.count;
        self.changed += match report.changes.get(MERGED_CHANGES) {
            Some(Value::Dict(merged)) if report.count > 1 => merged.len(),
            _ => usize::from(has_changed),
        };
        if report.fields.contains("__parallel__") {
            self.parallel_milliseconds = self.parallel_milliseconds.max(report.milliseconds());
        } else {
            self.serial_milliseconds += report.milliseconds();
        }
    }

    pub fn add(&self, out: &mut String, host: &str, options: &Options) {
        let palette = &options.palette;
        let largest = self.succeeded.max(self.failed).max(self.pending).max(self.warnings);
        let width = "Succeeded: ".len() + if largest == 0 { 0 } else { largest.to_string().len() };
        let rule = "-".repeat(width);
        let row = |label: &str, figure: String| format!("{label}: {figure:>0$}", width - label.len() - 2);
        let fine = self.succeeded + self.pending;
        let failure_color = if self.failed > 0 { Color::Red } else { Color::Cyan };

        palette.line(out, 0, Color::Cyan, format_args!("\nSummary for {host}\n{rule}"));
        let succeeded = palette.paint(Color::Green, row("Succeeded", fine.to_string()));
        _ = writeln!(out, "{succeeded}{}", self.change_counts(palette));
        palette.line(out, 0, failure_color, row("Failed", self.failed.to_string()));
        if options.states.percentages && self.total > 0 {
            palette.line(out, 0, Color::Green, row("Success %", self.percentage(fine)));
            palette.line(out, 0, failure_color, row("Failure %", self.percentage(self.failed)));
        }
        if self.warnings > 0 {
            palette.line(out, 0, Color::LightRed, row("Warnings", self.warnings.to_string()));
        }
        palette.line(
            out,
            0,
            Color::Cyan,
            format_args!("{rule}\nTotal states run: {:>1$}", self.total, width - 7),
        );
        if options.states.profile {
            let milliseconds = self.serial_milliseconds + self.parallel_milliseconds;
            let (time, unit) =
                if milliseconds > 999.0 { (milliseconds / 1000.0, "s") } else { (milliseconds, "ms") };
            palette.line(out, 0, Color::Cyan, format_args!("Total run time: {time:>0$.3} {unit}", width - 5));
        }
    }

    fn change_counts(&self, palette: &Palette) -> String {
        let counts =
            [(Color::LightYellow, "unchanged", self.pending), (Color::Green, "changed", self.changed)];
        let parts: Vec<_> = (counts.into_iter().filter(|(_, _, count)| *count > 0))
            .map(|(color, label, count)| palette.paint(color, format_args!("{label}={count}")))
            .collect();
        if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
    }

    fn percentage(&self, count: usize) -> String {
        float_repr((count as f64 / self.total as f64 * 10_000.0).round_ties_even() / 100.0)
    }
}
