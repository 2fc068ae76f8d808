//! Frames and messages of the native link, and of the local sockets that share its framing.

use brine_protocol::client::{Answer, Command};
use brine_protocol::frame::{self, Decoder, MAX_EARLY_FRAME};
use brine_protocol::link::{Admission, FromMinion, Hello, ToMinion};
use brine_protocol::worker::{FromWorker, ToWorker};
use brine_protocol::{Greeting, Protocol, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Target, packed_seeds, seed};

pub const TARGET: Target = Target { name: "link", run, seeds };

const READERS: [fn(&[u8]) -> bool; 9] = [
    from_minion,
    |bytes| message::<ToMinion>(bytes).is_some(),
    |bytes| message::<Command>(bytes).is_some(),
    |bytes| message::<Answer>(bytes).is_some(),
    |bytes| message::<Hello>(bytes).is_some(),
    |bytes| message::<Admission>(bytes).is_some(),
    |bytes| message::<FromWorker>(bytes).is_some(),
    |bytes| message::<ToWorker>(bytes).is_some(),
    greetings,
];

/// Each with the number of its reader.
const MESSAGES: &str = "
- [0, {Request: {number: 1, request: {Ready: {grains: {os: Debian, n: [1.5, ~]}, running: ['1']}}}}]
- [0, {Request: {number: 2, request: {Return: {jid: '1', result: {value: true, retcode: 0, outputter: ~}}}}}]
- [0, {Request: {number: 3, request: {Chunk: {saltenv: base, path: a/b.sls, offset: 0}}}}]
- [0, {Request: {number: 4, request: {Events: {events: [{tag: a/b, data: {c: 1}}]}}}}]
- [0, {Request: [5, {Report: [['a.b,c.d', [[1], [{__kwarg__: true, e: 2}]], []], root, [1, 0, ~]]}]}]
- [1, {Job: {jid: '1', call: {function: test.arg, positional: [1], named: [[a, 2]]}, user: root}}]
- [1, {Reply: {number: 1, reply: {Done: {}}}}]
- [2, {ListJobs: {}}]
- [3, {0: []}]
- [4, {id: web1, autosign_grains: [[uuid, a]]}]
- [5, Pending]
- [6, {0: []}]
- [7, {Cancel: {}}]
";

fn run(input: &[u8]) -> bool {
    input.split_first().is_some_and(|(reader, bytes)| READERS[usize::from(*reader) % READERS.len()](bytes))
}

/// What is read and written again, as by a syndic or for the store, must read the same from then on.
fn message<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let message: T = frame::unpack(bytes).ok()?;
    let packed = frame::pack(&message).ok()?;
    if let Ok(again) = frame::unpack::<T>(&packed) {
        assert_eq!(frame::pack(&again).expect("it packed before"), packed);
    }
    Some(message)
}

fn from_minion(bytes: &[u8]) -> bool {
    let Some(FromMinion::Request { request, .. }) = message(bytes) else { return false };
    if let Request::Report { call, result, .. } = &request {
        call.parts().iter().for_each(|part| drop((part.args(), part.fun_args())));
        result.value.thaw().repr();
    }
    request.since() > 0
}

/// However a stream is split, it holds the same messages.
fn greetings(stream: &[u8]) -> bool {
    let read = |size: usize| {
        let (mut decoder, mut versions) = (Decoder::new(MAX_EARLY_FRAME), Vec::new());
        for piece in stream.chunks(size) {
            decoder.push(piece);
            while let Some(greeting) = decoder.pop::<Greeting>().ok()? {
                versions.push(Protocol::LINK.check(&greeting).ok());
            }
        }
        Some(versions)
    };
    let whole = read(usize::MAX);
    assert_eq!(read(3), whole);
    whole.is_some_and(|versions| !versions.is_empty())
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = packed_seeds(MESSAGES, |message| frame::pack(message).expect("a seed packs"));
    seeds.push(seed(8, frame::encode(&Protocol::LINK.greeting()).expect("a greeting packs").repeat(2)));
    seeds
}
