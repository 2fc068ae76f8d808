//! The `cache` runner: the grains, pillar and mine that the master keeps of each minion.

use brine_protocol::client::{Answer, Cached, Command};
use brine_runtime::prelude::*;
use brine_toolkit::arguments::warn_of_unused;
use brine_value::Data;

use crate::{ask, carry_out, fleet};

pub static MODULE: Module = Module::new(
    "cache",
    &[&CLEAR_ALL, &CLEAR_GRAINS, &CLEAR_MINE, &CLEAR_MINE_FUNC, &CLEAR_PILLAR, &GRAINS, &MINE, &PILLAR],
);

#[derive(Params)]
pub struct Minions {
    pub tgt: Option<Value>,
    #[default("glob")]
    pub tgt_type: Str,
}

impl Minions {
    /// Without a target, it reads every minion's.
    pub fn read(&self, view: &View, part: Cached) -> Result<Vec<(Str, Data)>> {
        self.read_as(view, part, !view.answers_operator())
    }

    /// Unless `is_real`, each minion's secrets are hidden at once, since a whole fleet's are too many to mark.
    fn read_as(&self, view: &View, part: Cached, is_real: bool) -> Result<Vec<(Str, Data)>> {
        let target =
            self.tgt.as_ref().map_or_else(fleet::everyone, |tgt| fleet::target(tgt, &self.tgt_type))?;
        let mut found = Vec::new();
        for answer in ask(view, Command::ReadCache { target, part })? {
            if let Answer::Cached { id, data, secrets } = answer? {
                let marks = if is_real { view.node().secrets() } else { view.node().secrets().fresh() };
                marks.mark(&secrets);
                found.push((id.to_str(), if is_real { data } else { marks.finder().data(&data) }));
            }
        }
        Ok(found)
    }

    fn show(&self, view: &View, part: Cached, unused: &Keywords) -> Result<Dict> {
        let unmasks =
            matches!(part, Cached::Pillar) && unused.0.remove("unmask").is_some_and(|it| it.is_true());
        warn_of_unused(view, unused);
        Ok(self
            .read_as(view, part, unmasks || !view.answers_operator())?
            .into_iter()
            .map(|(id, data)| (id, data.thaw_dict()))
            .collect())
    }

    /// Without a target, it clears nothing and gives `false`.
    fn clear(&self, context: &Context, parts: Vec<Cached>) -> Result<bool> {
        let Some(tgt) = &self.tgt else { return Ok(false) };
        carry_out(context, Command::ClearCache { target: fleet::target(tgt, &self.tgt_type)?, parts })
            .map(|()| true)
    }
}

/// Returns the grains that each minion last reported, whether or not it is connected.
///
///     salt-run cache.grains 'web*'
#[function(order = "tgt!")]
fn grains(view: &View, #[group] minions: Minions, kwargs: Keywords) -> Result<Dict> {
    minions.show(view, Cached::Grains, &kwargs)
}

/// Returns the pillar that each minion was last given. Secrets are hidden on the command line unless `unmask=True`.
///
///     salt-run cache.pillar web1
#[function]
fn pillar(view: &View, #[group] minions: Minions, kwargs: Keywords) -> Result<Dict> {
    minions.show(view, Cached::Pillar, &kwargs)
}

/// Returns each minion's whole mine.
///
///     salt-run cache.mine 'web*'
#[function]
fn mine(view: &View, #[group] minions: Minions, kwargs: Keywords) -> Result<Dict> {
    minions.show(view, Cached::Mine, &kwargs)
}

/// Forgets minions' grains. No grain target matches them until they reconnect or refresh their pillar.
///
///     salt-run cache.clear_grains web1
#[function]
fn clear_grains(context: &Context, #[group] minions: Minions) -> Result<bool> {
    minions.clear(context, vec![Cached::Grains])
}

/// Forgets minions' pillars. No pillar target matches them until they reconnect or refresh their pillar.
///
///     salt-run cache.clear_pillar web1
#[function]
fn clear_pillar(context: &Context, #[group] minions: Minions) -> Result<bool> {
    minions.clear(context, vec![Cached::Pillar])
}

/// Empties minions' mines, until they next update them.
///
///     salt-run cache.clear_mine web1
#[function]
fn clear_mine(context: &Context, #[group] minions: Minions) -> Result<bool> {
    minions.clear(context, vec![Cached::Mine])
}

/// Removes one function from minions' mines.
///
///     salt-run cache.clear_mine_func '*' clear_mine_func_flag=network.ip_addrs
#[function]
fn clear_mine_func(
    context: &Context,
    #[group] minions: Minions,
    clear_mine_func_flag: Option<Str>,
) -> Result<bool> {
    clear_mine_func_flag
        .map_or(Ok(false), |function| minions.clear(context, vec![Cached::MineEntry(function)]))
}

/// Forgets minions' grains, pillars and mines.
///
///     salt-run cache.clear_all web1
#[function]
fn clear_all(context: &Context, #[group] minions: Minions) -> Result<bool> {
    minions.clear(context, vec![Cached::Grains, Cached::Pillar, Cached::Mine])
}
