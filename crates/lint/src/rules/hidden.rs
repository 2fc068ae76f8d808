//! Files that are never served, because another has the same name.

use std::collections::HashMap;

use brine_value::Place;

use super::HIDDEN_FILE;
use crate::finding::Finding;
use crate::site::{TreeFile, text_of};

/// Each repository has its own of these.
const PROJECT_FOLDERS: [&str; 4] = ["bin", "docs", "test", "tests"];

/// `files` are in the order of their roots.
pub fn check(files: &[TreeFile]) -> Vec<Finding> {
    let mut served: HashMap<(&str, &str), &TreeFile> = HashMap::new();
    for file in files {
        served.entry((&file.saltenv, &file.name)).or_insert(file);
    }
    let hiding = |file: &TreeFile| {
        let first = served.get(&(&*file.saltenv, &*file.name))?;
        let (winner, message, fix) = if first.path != file.path {
            let is_for_project = match file.name.split_once('/') {
                Some((folder, _)) => PROJECT_FOLDERS.contains(&folder),
                None => !file.name.ends_with(".sls"),
            };
            if is_for_project || std::fs::read(&first.path).ok() == std::fs::read(&file.path).ok() {
                return None;
            }
            let message = format!("This {} is never used, as an earlier root has one too", file.name);
            (*first, message, "rename or remove one of them, or change the order of the roots")
        } else {
            let rival = format!("{}.sls", file.name.strip_suffix("/init.sls")?);
            let winner = *served.get(&(&*file.saltenv, &*rival))?;
            (
                winner,
                format!("{} is never used, as {rival} is found first", file.name),
                "move the states of one into the other",
            )
        };
        let whole = |file: &TreeFile| Some(Place::new(text_of(&file.path), 0));
        Some(HIDDEN_FILE.finding(message, fix).at(whole(file)).also(whole(winner), "this one is used"))
    };
    files.iter().filter_map(hiding).collect()
}
