//! The text for one state, in full or on one line.

use std::fmt::Write;

use brine_text::{format, wrap};
use brine_value::{Result, Value, args};

use super::report::Report;
use super::{Changes, VALUE_COLUMN};
use crate::Options;
use crate::options::{Mode, Tabular};
use crate::palette::Color;

const PAGE_WIDTH: usize = 80;

/// Appends the state as `state_output` asks, and says whether that included a block of warnings.
pub(super) fn add(
    out: &mut String,
    report: &Report,
    changes: &Changes,
    color: Color,
    options: &Options,
) -> Result<bool> {
    let is_terse = match &options.states.mode {
        Mode::Full => false,
        Mode::Terse => true,
        Mode::Mixed => !matches!(report.result, Value::Bool(false)),
        Mode::Changes => report.result.is_true() && !changes.is_real,
        Mode::Filter { terse, .. } if terse.contains(&report.text("result")) => true,
        Mode::Filter { exclude, .. } if exclude.contains(&report.text("result")) => return Ok(false),
        Mode::Filter { .. } => false,
    };
    if is_terse {
        *out += &one_line(report, color, options)?;
        out.push('\n');
        return Ok(false);
    }
    add_fields(out, report, color, options);
    options.palette.line(out, 0, color, format_args!("     Changes:   {}", changes.text));
    let Some(warnings) = report.warnings() else { return Ok(false) };
    let lines = wrap::lines(&options.harmless(&warnings), PAGE_WIDTH - VALUE_COLUMN).join("\n");
    options.palette.line(out, 3, Color::LightRed, format_args!(" Warnings: {}", hang(&lines)));
    Ok(true)
}

fn add_fields(out: &mut String, report: &Report, color: Color, options: &Options) {
    options.palette.line(out, 0, color, "----------");
    let mut field = |label: &str, value: &str| {
        options.palette.line(out, 4, color, format_args!("{label:>8}: {}", options.harmless(value)));
    };
    field("ID", &report.id);
    field("Function", &format!("{}.{}", report.module, report.function));
    if !options.states.by_id && report.name != report.id {
        field("Name", &report.name);
    }
    field("Result", &report.result.to_str());
    field("Comment", &comment(report));
    if shows_times(report, options) {
        field("Started", &report.text("start_time"));
        let duration = report.text("duration");
        field("Duration", &if duration.is_empty() { duration } else { duration + " ms" });
    }
}

fn shows_times(report: &Report, options: &Options) -> bool {
    options.states.profile && report.fields.contains("start_time")
}

/// Lines the later lines of a value up under its first.
fn hang(text: &str) -> String {
    text.trim().replace('\n', &format!("\n{:VALUE_COLUMN$}", ""))
}

fn comment(report: &Report) -> String {
    let mut comment = hang(&report.text("comment"));
    match report.fields.get("data") {
        Some(Value::List(items)) => items.items().iter().for_each(|item| _ = write!(comment, " {item}")),
        Some(Value::Dict(entries)) => {
            entries.entries().iter().for_each(|(key, value)| _ = write!(comment, "\n\t\t{key}: {value}"));
        }
        Some(other) => _ = write!(comment, " {other}"),
        None => {}
    }
    comment
}

fn one_line(report: &Report, color: Color, options: &Options) -> Result<String> {
    let verdict = match report.result {
        Value::Bool(false) => "Failed",
        Value::None => "Differs",
        _ if report.changes.is_true() => "Changed",
        _ => "Clean",
    };
    let palette = &options.palette;
    let name = options.harmless(if options.states.by_id { &report.id } else { &report.name });
    let (module, function) = (options.harmless(&report.module), options.harmless(&report.function));
    let times = shows_times(report, options).then(|| (report.text("start_time"), report.text("duration")));
    let (after_warnings, margin, line) = match &options.states.tabular {
        Tabular::Off => {
            let times = times.map(|(start, taken)| format!(" - Started: {start} - Duration: {taken} ms"));
            let times = times.unwrap_or_default();
            ("", " ", format!(" Name: {name} - Function: {module}.{function} - Result: {verdict}{times}"))
        }
        Tabular::On => {
            let times = times.map(|(start, taken)| format!("{start} [{taken:>7} ms] ")).unwrap_or_default();
            ("\n", "", format!("{times}{module:>10}.{function:<10} {verdict:7}   Name: {name}"))
        }
        Tabular::Custom(layout) => {
            let (start, end) = (palette.code(color), palette.code(Color::End));
            return format::format(
                layout,
                &args![start, &*name, &*module, &*function, verdict, end, &report.fields],
            );
        }
    };
    let warnings = report.warnings().map(|warnings| {
        palette.paint(Color::LightRed, format_args!("Warnings:\n{}", options.harmless(&warnings)))
            + after_warnings
    });
    Ok(warnings.unwrap_or_default() + margin + &palette.paint(color, options.harmless(&line)))
}
