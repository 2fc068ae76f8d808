//! `state_compress_ids`: one report for the states that `names` made of one ID.

use std::collections::HashMap;

use brine_value::{Dict, dict};

use super::report::Report;

pub(super) const MERGED_CHANGES: &str = "compressed changes";

/// Merges the reports that share a module, an ID, an SLS and a result.
pub(super) fn by_id(reports: Vec<Report>) -> Vec<Report> {
    let (mut groups, mut positions) = (Vec::<Vec<Report>>::new(), HashMap::new());
    for report in reports {
        let key = [report.module.clone(), report.id.clone(), report.text("__sls__"), report.text("result")];
        let position = *positions.entry(key).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.push(report),
            None => groups.push(vec![report]),
        }
    }
    groups.into_iter().filter_map(merge).collect()
}

fn merge(mut group: Vec<Report>) -> Option<Report> {
    if group.len() == 1 {
        return group.pop();
    }
    let fields = group.first()?.fields.copy();
    let total: f64 = group.iter().map(Report::milliseconds).sum();
    fields.insert("duration", (total * 1000.0).round() / 1000.0);
    fields.insert("start_time", group.iter().map(|report| report.text("start_time")).min());
    let changed: Dict = (group.iter().filter(|report| report.changes.is_true()))
        .map(|report| (report.text("name"), &report.changes))
        .collect();
    let (count, run_number) = (group.len(), group.iter().map(|report| report.run_number).min()?);
    let first = group.swap_remove(0);
    let name = format!("state_compressed_{}_{}_{}", first.text("__sls__"), first.id, first.result);
    let changes = if changed.len() == usize::from(first.changes.is_true()) {
        first.changes
    } else {
        dict! { MERGED_CHANGES => changed }.into()
    };
    Some(Report { id: format!("{} ({count})", first.id), name, changes, run_number, count, fields, ..first })
}
