//! Notices masters that serve different state or pillar trees. Each publishes digests of its own, and compares them all.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_fileserver::{Survey, SurveyedTree};
use brine_protocol::Event;
use brine_protocol::frame::{pack, unpack};
use brine_text::hash::{Algorithm, to_hex};
use brine_value::{Data, Result, Str, bail};
use tokio::time::sleep;

use crate::store::{Published, SharedStore};
use crate::{Master, off_thread};

/// A deployment reaches the masters one after another, so a difference counts once it has been seen this often in a row.
const ROUNDS_OF_GRACE: u32 = 5;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// Past so many, a master publishes a tree's digest without those of its files.
const MAX_PUBLISHED_FILES: usize = 50_000;
const MAX_NAMED_FILES: usize = 100;
const DIGEST_BYTES: usize = 12;

/// By tree, or by path. What is empty has none.
type Digests = BTreeMap<String, String>;
type FilesByTree = BTreeMap<String, Digests>;

struct Difference {
    /// The masters that agree, the largest group first.
    groups: Vec<Vec<Str>>,
    /// `None` unless every master has published them.
    files: Option<Vec<String>>,
}

/// How many rounds in a row each tree has differed.
type Suspects = BTreeMap<String, u32>;

impl Master {
    /// Runs for as long as the master does.
    pub async fn watch_trees(self: &Arc<Self>) -> Infallible {
        let master = Arc::downgrade(self);
        self.answer_for("trees", move |_| {
            let master = master.upgrade()?;
            Some(Box::pin(async move { master.describe_drift().await }))
        });
        let Some(shared) = self.store.shared() else { return std::future::pending().await };
        let pause = self.node.config.seconds("loop_interval").unwrap_or_default().max(SHORTEST_PAUSE);
        let (survey, mut suspects) = (Survey::new(&self.node.config).map(Arc::new), Suspects::new());
        loop {
            self.await_cluster().await;
            let round = async { self.compare_trees(shared, survey.clone()?, &mut suspects).await };
            self.rest_after(round.await).await;
            sleep(pause).await;
        }
    }

    async fn describe_drift(&self) -> Result<Data> {
        let Some(shared) = self.store.shared() else {
            bail!(Config, "This master is in no cluster, so there are no trees to compare with its own");
        };
        let differences = differences(&shared.trees(true).await?)?;
        Ok(Data::map(differences.iter().map(|(tree, difference)| (&**tree, difference.describe()))))
    }

    async fn compare_trees(
        self: &Arc<Self>,
        shared: &dyn SharedStore,
        survey: Arc<Survey>,
        suspects: &mut Suspects,
    ) -> Result<()> {
        let master = self.clone();
        let (digests, files) = off_thread(move || master.digest_trees(&survey)).await?;
        let mut published = shared.trees(false).await?;
        if !published.iter().any(|it| it.instance == self.instance() && it.digests == digests) {
            shared.publish_trees(digests, files).await?;
            published = shared.trees(false).await?;
        }
        let mut found = differences(&published)?;
        if found.keys().any(|tree| suspects.get(tree) == Some(&(ROUNDS_OF_GRACE - 1))) {
            found = differences(&shared.trees(true).await?)?;
        }
        // Every master logs, and the oldest fires for all.
        let is_oldest = published.first().is_some_and(|it| it.instance == self.instance());
        let fire = |tag: &str, tree: &str, data| {
            if is_oldest {
                self.bus.announce(Event::new(tag, data).with("tree", tree), None);
            }
        };
        for (tree, _) in suspects.iter().filter(|it| *it.1 >= ROUNDS_OF_GRACE && !found.contains_key(it.0)) {
            log::warn!("The masters serve the same {tree} again");
            fire("salt/cluster/trees/alike", tree, Data::Map(Arc::default()));
        }
        suspects.retain(|tree, _| found.contains_key(tree));
        for (tree, difference) in &found {
            let rounds = suspects.entry(tree.clone()).or_default();
            *rounds = rounds.saturating_add(1);
            if *rounds == ROUNDS_OF_GRACE {
                let groups: Vec<_> = difference.groups.iter().map(|group| group.join(", ")).collect();
                let groups = groups.join(" against ");
                log::warn!(
                    "The masters differ in {tree}: {groups}; `salt-run fileserver.drift` names the files"
                );
                fire("salt/cluster/trees/drift", tree, difference.describe());
            }
        }
        let drifted = suspects.values().filter(|rounds| **rounds >= ROUNDS_OF_GRACE).count();
        self.metrics.drifted_trees.store(drifted as u64, Ordering::Relaxed);
        Ok(())
    }

    /// The [`Digests`] of the trees, and [`FilesByTree`], packed.
    fn digest_trees(&self, survey: &Survey) -> Result<(Vec<u8>, Vec<u8>)> {
        // With a key that the database lacks, its readers cannot test guesses at a short pillar file.
        let key = self.vault.seal(&"trees")?.0;
        let digest = |bytes: &[u8]| to_hex(&Algorithm::Sha256.hmac(&key, bytes)[..DIGEST_BYTES]);
        let (mut digests, mut files, mut room) = (Digests::new(), FilesByTree::new(), MAX_PUBLISHED_FILES);
        let mut note = |SurveyedTree { name, hashes }| {
            if hashes.is_empty() {
                return;
            }
            let whole: String =
                hashes.iter().flat_map(|(path, hash)| [&**path, "\0", &**hash, "\0"]).collect();
            digests.insert(name.clone(), digest(whole.as_bytes()));
            if let Some(left) = room.checked_sub(hashes.len()) {
                room = left;
                files.insert(
                    name,
                    hashes.into_iter().map(|(path, hash)| (path, digest(hash.as_bytes()))).collect(),
                );
            }
        };
        survey.run(&|path| self.files.hash_of(path).map(|hash| hash.to_str().to_string()), &mut note)?;
        Ok((pack(&digests)?, pack(&files)?))
    }
}

impl Difference {
    fn describe(&self) -> Data {
        let masters = Data::list(self.groups.iter().map(|group| Data::list(group.iter().cloned())));
        let files = self.files.as_ref().map(|paths| ("files", Data::list(paths.iter().map(|path| &**path))));
        Data::map([("masters", masters)].into_iter().chain(files))
    }
}

/// By tree.
fn differences(published: &[Published]) -> Result<BTreeMap<String, Difference>> {
    let digests: Vec<Digests> = published.iter().map(|it| unpack(&it.digests)).collect::<Result<_>>()?;
    let files_of = |it: &Published| it.files.as_deref().map_or_else(|| Ok(FilesByTree::new()), unpack);
    let files: Vec<FilesByTree> = published.iter().map(files_of).collect::<Result<_>>()?;
    let nothing = Digests::new();
    let name_of = |master: &Published| match published.iter().filter(|it| it.name == master.name).count() {
        1 => master.name.clone(),
        _ => format!("{} (instance {})", master.name, master.instance).into(),
    };
    let describe = |tree: String| {
        let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
        for (master, own) in published.iter().zip(&digests) {
            groups.entry(own.get(&tree)).or_default().insert(name_of(master));
        }
        let mut groups: Vec<Vec<_>> = groups.into_values().map(Vec::from_iter).collect();
        groups.sort_by(|one, other| other.len().cmp(&one.len()).then_with(|| one.cmp(other)));
        let each = files.iter().zip(&digests);
        let lists: Option<Vec<_>> = each
            .map(|(files, own)| if own.contains_key(&tree) { files.get(&tree) } else { Some(&nothing) })
            .collect();
        let files = lists.map(|lists| unequal(&lists).into_iter().take(MAX_NAMED_FILES).collect());
        (tree, Difference { groups, files })
    };
    Ok(unequal(&Vec::from_iter(&digests)).into_iter().map(describe).collect())
}

/// The names for which not all have the same digest.
fn unequal(all: &[&Digests]) -> BTreeSet<String> {
    let entries = all.iter().flat_map(|digests| digests.iter());
    let unequal = entries.filter(|(name, digest)| all.iter().any(|other| other.get(*name) != Some(*digest)));
    unequal.map(|(name, _)| name.clone()).collect()
}
