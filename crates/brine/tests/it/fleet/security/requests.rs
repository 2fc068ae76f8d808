//! Every request of the native link, too early and with names that lead elsewhere.

use std::collections::BTreeSet;

use brine_protocol::files::{FileQuestion, Upload, Wanted};
use brine_protocol::link::{Admission, FromMinion};
use brine_protocol::syndic::Ask;
use brine_protocol::{
    Activity, Environment, Event, Jid, JobOrder, JobReturn, PillarQuery, Reply, Request, ServedPath, frame,
};
use brine_value::Data;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::{Fleet, Rogue, forged_return, mine_requests, publishing, ready_request};

/// The fields whose text may become part of a path.
const NAMES: [&str; 8] = ["cause", "hash", "held", "jid", "path", "pillarenv", "prefix", "saltenv"];

/// Each way to learn of a file or its content.
fn file_requests(path: &str) -> [Request; 4] {
    let (saltenv, path) = (Environment::new("base").unwrap(), ServedPath::new(path).unwrap());
    let wanted = Wanted { saltenv: saltenv.clone(), path: path.clone(), held: None };
    let asking = |question| Request::Files { edition: None, question };
    [
        asking(FileQuestion::Bundle { first: wanted.clone(), ahead: vec![wanted] }),
        asking(FileQuestion::Chunk { saltenv: saltenv.clone(), path: path.clone(), offset: 0 }),
        Request::File { saltenv: saltenv.clone(), path: path.clone() },
        Request::Chunk { saltenv, path, offset: 0 },
    ]
}

/// It fails if the link has a kind that is not here.
fn every_request() -> Vec<Request> {
    let (saltenv, path) = (Environment::new("base").unwrap(), ServedPath::new("file").unwrap());
    let (jid, call, result) =
        (Jid::new("1").unwrap(), publishing::call("test.echo", ""), JobReturn::failure(""));
    let listing = FileQuestion::Listing { saltenv: saltenv.clone(), prefix: path.clone() };
    let mut requests = vec![
        ready_request("rogue", Vec::new()),
        Request::Settings {},
        Request::Pillar(PillarQuery { cause: Some(jid.clone()), ..PillarQuery::default() }),
        Request::Environments {},
        Request::Tops {},
        Request::RevokeKey {},
        Request::Syndic(Ask::Identify {}),
        Request::Events { events: vec![Event::wrapped("rogue", "early", Data::None)] },
        Request::Listing { saltenv, prefix: path.clone() },
        Request::Files { edition: None, question: listing },
        Request::Upload(Upload { path, size: 0, offset: 0, bytes: Default::default(), hash: None }),
        Request::Running { jid: jid.clone(), is_waiting: false },
        Request::Progress { jid: jid.clone(), activity: Activity::Step { text: "step".into() } },
        Request::ReturnWithOrder {
            order: JobOrder::new(jid.clone(), call.clone(), "root".into()),
            result: result.clone(),
        },
        Request::Report { jid: Some(jid), handling: Default::default(), call, user: "root".into(), result },
        forged_return("1"),
    ];
    requests
        .extend(file_requests("file").into_iter().chain(mine_requests()).chain(publishing::every_request()));

    let complaint = Request::deserialize(StrDeserializer::<Error>::new("?")).unwrap_err().to_string();
    let known: BTreeSet<_> = complaint.split('`').skip(3).step_by(2).map(String::from).collect();
    assert_eq!(known, requests.iter().map(|it| as_data(it).as_map().unwrap()[0].0.to_string()).collect());
    requests
}

fn as_data(request: &Request) -> Data {
    frame::unpack(&frame::pack(request).unwrap()).unwrap()
}

/// A copy for each field of [`NAMES`], at any depth, with `text` in that field.
fn spoiled(data: &Data, text: &str) -> Vec<Data> {
    let mut copies = Vec::new();
    for (index, item) in data.as_list().unwrap_or_default().iter().enumerate() {
        for item in spoiled(item, text) {
            let mut items = data.as_list().unwrap().to_vec();
            items[index] = item;
            copies.push(Data::list(items));
        }
    }
    for (index, (name, value)) in data.as_map().unwrap_or_default().iter().enumerate() {
        let is_name = name.as_str().is_some_and(|name| NAMES.contains(&name));
        for value in if is_name { vec![text.into()] } else { spoiled(value, text) } {
            let mut entries = data.as_map().unwrap().to_vec();
            entries[index].1 = value;
            copies.push(Data::map(entries));
        }
    }
    copies
}

#[tokio::test]
async fn no_request_is_answered_before_acceptance() {
    let allowing = "file_recv: True\npeer_run: {'.*': ['.*']}\norder_masters: True\nallowed_syndics: [rogue]";
    let fleet = Fleet::new(allowing);
    fleet.write("salt/file", "text");
    for request in every_request() {
        let message = FromMinion::Request { number: 0, request };
        let stages = [
            Rogue::connect(&fleet).await,
            Rogue::greet(&fleet).await,
            Rogue::sign_in(&fleet, Admission::Pending).await,
        ];
        for mut rogue in stages {
            rogue.send(&message).await;
            assert!(rogue.is_cut_off().await, "{message:?}");
        }
    }
    let mut tags = fleet.tags();
    tags.retain(|tag| tag != "salt/auth" && !tag.starts_with("salt/run/") && !tag.starts_with("end/"));
    assert_eq!(tags, [""; 0]);
    assert!(!fleet.path("master/var/cache/salt/master/minions").exists());
    assert_eq!(fleet.out("key -l accepted"), "Accepted Keys:\n");
}

#[tokio::test]
async fn no_path_leads_outside_the_roots_or_to_a_special_file() {
    let fleet = Fleet::new("auto_accept: True\nfile_recv: True\nfileserver_followsymlinks: False");
    fleet.write("outside", "secret");
    fleet.write("salt/folder/inside", "text");
    std::os::unix::fs::symlink(fleet.path("outside"), fleet.path("salt/link")).unwrap();
    std::os::unix::fs::symlink(fleet.path(""), fleet.path("salt/up")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, fleet.path("salt/fifo"), rustix::fs::Mode::RUSR).unwrap();
    let mut rogue = Rogue::sign_in(&fleet, Admission::Accepted).await;
    for path in ["folder/inside", "folder", "link", "up/outside", "fifo", ""] {
        for request in file_requests(path) {
            let reply = rogue.ask(request).await;
            assert_eq!(tells_of_a_file(&reply), path == "folder/inside", "{path}: {reply:?}");
        }
    }

    let (outside, mut count) = (fleet.path("outside"), 0);
    for bad in ["../outside", outside.to_str().unwrap(), "a\0b"] {
        for request in every_request().iter().map(as_data) {
            for copy in spoiled(&request, bad) {
                assert!(frame::unpack::<Request>(&frame::pack(&request).unwrap()).is_ok(), "{request}");
                let message = Data::map([("number", 0.into()), ("request", copy)]);
                let mut rogue = Rogue::sign_in(&fleet, Admission::Accepted).await;
                rogue.send(&Data::map([("Request", message.clone())])).await;
                assert!(rogue.is_cut_off().await, "{message}");
                count += 1;
            }
        }
        let mut rogue = Rogue::greet(&fleet).await;
        rogue.send(&Data::map([("id", bad)])).await;
        assert!(rogue.is_cut_off().await, "{bad:?}");
    }
    assert!(count >= 3 * 25, "{count}");
    assert_eq!(fleet.read("outside"), "secret");
    Rogue::sign_in(&fleet, Admission::Accepted).await;
}

fn tells_of_a_file(reply: &Reply) -> bool {
    match reply {
        Reply::Files { reply, .. } => tells_of_a_file(reply),
        Reply::File { info } => info.is_some(),
        Reply::Chunk { .. } => true,
        other => format!("{other:?}").contains("Found"),
    }
}
