//! Brine's requests in Salt's words.

use std::sync::Arc;

use brine_protocol::files::Upload;
use brine_protocol::publication::Publication;
use brine_protocol::{
    Call, Environment, Event, Handling, JobOrder, JobReturn, MASTER_TOO_OLD, PillarQuery, Reply, Request,
    TargetSpec,
};
use brine_value::{Data, Result, Str, bail};
use parking_lot::Mutex;

use super::channel::{Channel, Fields};
use super::subscription::Serial;
use super::{files, peers};
use crate::msgpack;

/// It has the master make a jid for a job that it did not publish.
const NEW_JID: &str = "req";
/// A master can turn these on, but leaves them to each minion otherwise.
const ONLY_TURNED_ON: [&str; 2] = ["state_aggregate", "state_events"];

/// What a minion keeps from one connection to the next.
#[derive(Default)]
pub(super) struct Memory {
    pub serial: Mutex<Serial>,
    pub files: files::Notes,
    pub tickets: peers::Tickets,
    /// Those of the last request for a pillar.
    grains: Mutex<Data>,
}

pub(super) struct Translator {
    pub channel: Channel,
    pub memory: Arc<Memory>,
}

/// Salt's master would start a job again, and append a part of a file again.
pub(super) fn is_repeatable(request: &Request) -> bool {
    !matches!(
        request,
        Request::Upload(_) | Request::Publish(Publication::Job { .. } | Publication::Runner { .. })
    )
}

impl Translator {
    pub async fn answer(&self, request: Request) -> Result<Reply> {
        match request {
            // Salt's master asks for itself whether a job is running.
            Request::Ready { .. } | Request::Running { .. } => Ok(Reply::Done {}),
            Request::Settings {} => self.settings().await,
            Request::Pillar(query) => self.pillar(query).await,
            Request::Tops {} => self.tops().await,
            Request::Environments {} => self.environments().await,
            Request::Listing { saltenv, prefix } => self.listing(&saltenv, &prefix).await,
            Request::File { saltenv, path } => self.describe(&saltenv, &path).await,
            Request::Chunk { saltenv, path, offset } => self.chunk(&saltenv, &path, offset).await,
            Request::Upload(upload) => self.upload(upload).await,
            Request::ChangeMine { set, remove, clear } => self.change_mine(set, remove, clear).await,
            Request::ReadMine { target, functions } => self.read_mine(target, functions).await,
            Request::RevokeKey {} => self.revoke_key().await,
            Request::Publish(publication) => self.publish(publication).await,
            Request::Events { events } => self.send_events(events).await,
            Request::Report { call, user, result, handling, .. } => {
                self.send_return(NEW_JID.into(), &call, user, result, handling).await
            }
            Request::ReturnWithOrder { order: JobOrder { jid, call, user, handling, .. }, result } => {
                self.send_return(jid.to_str(), &call, user, result, handling).await
            }
            // Among them are bundles of files, in place of which the minion asks for one file at a time.
            _ => Ok(Reply::Refused { message: MASTER_TOO_OLD.into() }),
        }
    }

    /// For a command that answers with a dict. Where the master fails at one, it answers with empty text.
    pub async fn ask_for_map(&self, command: &str, fields: Fields) -> Result<Data> {
        let reply = self.channel.ask(command, fields).await?;
        if reply.as_map().is_some() { Ok(reply) } else { failed(command) }
    }

    async fn settings(&self) -> Result<Reply> {
        let all = self.ask_for_map("_master_opts", Fields::new()).await?;
        let governs = |(name, value): &&(Data, Data)| {
            let name = name.as_str().unwrap_or_default();
            name != "file_roots" && (value.is_true() || !ONLY_TURNED_ON.contains(&name))
        };
        Ok(Reply::Settings {
            settings: Data::map(all.as_map().unwrap_or_default().iter().filter(governs).cloned()),
        })
    }

    async fn pillar(&self, query: PillarQuery) -> Result<Reply> {
        *self.memory.grains.lock() = query.grains.clone();
        let name = |environment: Option<Environment>| environment.map_or(Data::None, |it| it.to_str().into());
        let fields = vec![
            ("grains", query.grains),
            ("saltenv", name(query.saltenv)),
            ("pillarenv", name(query.pillarenv)),
            ("pillar_override", query.overrides.unwrap_or_else(empty_map)),
            ("extra_minion_data", empty_map()),
            ("clean_cache", (query.keep && !query.spares_cache).into()),
            ("ver", "2".into()),
        ];
        let pillar = self.channel.ask_for_pillar(fields).await?;
        if pillar.as_map().is_some() {
            Ok(Reply::Pillar { pillar, secrets: Data::None })
        } else {
            failed("_pillar")
        }
    }

    /// Salt's minion sends all its settings, secrets among them. The tops that come with Salt read these two.
    async fn tops(&self) -> Result<Reply> {
        let grains = Some(self.memory.grains.lock().clone()).filter(Data::is_true).unwrap_or_else(empty_map);
        let opts = Data::map([("id", self.channel.applicant.hello.id.to_str().into()), ("grains", grains)]);
        Ok(Reply::Tops { matches: self.ask_for_map("_master_tops", vec![("opts", opts)]).await? })
    }

    async fn upload(&self, Upload { path, size, offset, bytes, .. }: Upload) -> Result<Reply> {
        if offset > 0 && bytes.0.is_empty() {
            return Ok(Reply::Done {});
        }
        let fields = vec![
            ("path", Data::list(path.split('/'))),
            ("size", (size as i64).into()),
            ("loc", (offset as i64).into()),
            ("data", msgpack::binary(bytes.0)),
        ];
        let reply = self.channel.ask("_file_recv", fields).await?;
        Ok(granted(&reply, "The master did not take the file: see its file_recv and file_recv_max_size"))
    }

    async fn change_mine(&self, set: Data, remove: Vec<Str>, clear: bool) -> Result<Reply> {
        if clear {
            self.channel.ask("_mine_flush", Fields::new()).await?;
        }
        if set.is_true()
            && !self.channel.ask("_mine", vec![("data", set), ("clear", false.into())]).await?.is_true()
        {
            return failed("_mine");
        }
        for function in remove {
            self.channel.ask("_mine_delete", vec![("fun", function.into())]).await?;
        }
        Ok(Reply::Done {})
    }

    async fn read_mine(&self, target: TargetSpec, functions: Vec<Str>) -> Result<Reply> {
        let fields = vec![
            ("tgt", target.expression),
            ("tgt_type", target.kind.into()),
            ("fun", Data::list(functions.clone())),
        ];
        let found = self.ask_for_map("_mine_get", fields).await?;
        let entry =
            |function: &Str| (function.clone(), found.get(function).cloned().unwrap_or_else(empty_map));
        Ok(Reply::Mine { entries: Data::map(functions.iter().map(entry)), secrets: Data::None })
    }

    async fn revoke_key(&self) -> Result<Reply> {
        let reply = self.channel.ask("revoke_auth", Fields::new()).await?;
        Ok(granted(&reply, "The master kept the key: see its allow_minion_key_revoke"))
    }

    /// Salt's master makes the envelope of a single event itself, and fires those in a list as they are.
    async fn send_events(&self, events: Vec<Event>) -> Result<Reply> {
        let is_wrapped =
            |event: &Event| event.data.get("cmd").and_then(Data::as_str) == Some("_minion_event");
        for run in events.chunk_by(|first, second| !is_wrapped(first) && !is_wrapped(second)) {
            let mut fields = vec![("pretag", Data::None)];
            if let [event] = run
                && is_wrapped(event)
            {
                let part = |name| Some((name, event.data.get(name)?.clone()));
                fields.push(("tag", event.tag.clone().into()));
                fields.extend(["data", "grains"].into_iter().filter_map(part));
            } else {
                let item = |event: &Event| {
                    Data::map([("tag", event.tag.clone().into()), ("data", event.data.clone())])
                };
                fields.push(("events", Data::list(run.iter().map(item))));
            }
            self.channel.ask("_minion_event", fields).await?;
        }
        Ok(Reply::Done {})
    }

    async fn send_return(
        &self,
        jid: Str,
        call: &Call,
        user: Str,
        result: JobReturn,
        handling: Handling,
    ) -> Result<Reply> {
        // A compound job's codes have the shape of its answers. Brine has one code for the whole job.
        let for_each = |value: Data| match &result.value {
            _ if !call.is_compound() => value,
            Data::List(_) => Data::list(call.functions().map(|_| value.clone())),
            _ => Data::map(call.functions().map(|function| (function, value.clone()))),
        };
        let mut fields = vec![
            ("success", for_each((result.retcode == 0).into())),
            ("return", result.value.clone()),
            ("retcode", for_each(result.retcode.into())),
            ("jid", jid.into()),
            ("fun", call.shown_function()),
            ("fun_args", call.flat_arguments()),
            ("user", user.into()),
        ];
        fields.extend(handling.metadata.as_map().map(|_| ("metadata", handling.metadata.clone())));
        fields.extend(handling.schedule.map(|name| ("schedule", name.into())));
        fields.extend(result.outputter.clone().map(|name| ("out", name.into())));
        Ok(match self.channel.ask("_return", fields).await? {
            Data::Bool(false) => Reply::Refused {
                message: "it requires a signature, which minion_sign_messages gives, or found it wrong"
                    .into(),
            },
            _ => Reply::Done {},
        })
    }
}

fn granted(reply: &Data, otherwise: &str) -> Reply {
    if *reply == Data::Bool(true) { Reply::Done {} } else { Reply::Refused { message: otherwise.into() } }
}

pub(super) fn failed<T>(command: &str) -> Result<T> {
    bail!(Execution, "The master failed to answer {command}; its log says why")
}

fn empty_map() -> Data {
    Data::Map(Arc::default())
}
