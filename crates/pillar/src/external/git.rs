//! The `git` external pillar: top files and SLS files in git remotes.

use brine_fileserver::{PillarRemotes, PillarTree};
use brine_runtime::Node;
use brine_runtime::prelude::*;

use crate::compiler::Policy;
use crate::local::{Selection, merge_files, report};

pub(super) static MODULE: Module = Module::new("git", &[&EXT_PILLAR]);

/// Renders the pillar in each remote, which is written as `BRANCH URL`, and merges them in order.
#[function]
pub(super) fn ext_pillar(context: &Context, _minion_id: &str, _pillar: Dict, repos: Rest) -> Result<Dict> {
    let option = |name: &str| context.opts().get(name).filter(Value::is_true).map(|name| name.to_str());
    let (pillarenv, policy) = (option("pillarenv"), Policy::new(context.config()));
    let asked_for = pillarenv.clone().or_else(|| option("saltenv"));
    let unshared = PillarRemotes::default();
    let remotes = context.node().attachments.get().unwrap_or(&unshared);
    let (pillar, mut errors) = (Dict::new(), Vec::new());
    for tree in remotes.trees(context.config(), &Value::from(repos.0).freeze()?, asked_for.as_deref())? {
        let PillarTree { environment, files } = tree;
        if pillarenv.as_ref().is_none_or(|only| *only == environment) {
            let available = [environment.clone()].into();
            let selection = Selection { saltenv: Some(environment), pillarenv: pillarenv.clone(), available };
            let (own, node) = (Dict::new(), Node { files, ..context.node().clone() });
            merge_files(&selection.enter(context, node), &selection, policy, &own, &mut errors)?;
            policy.merge(&pillar, &own);
        }
    }
    report(&pillar, &errors, policy);
    Ok(pillar)
}
