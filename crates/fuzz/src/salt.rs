//! Salt's link: a ZMTP stream, a msgpack message, or a request to a master.

pub mod master;

use brine_saltwire::msgpack::{pack, unpack};
use brine_saltwire::zmtp::{self, Decoder, SocketType};

use self::master::Wrapping;
use crate::{Target, packed_seeds, seed};

pub const TARGET: Target = Target { name: "salt", run, seeds };

/// Each with the number of the arm in [`run`] that takes it.
const LOADS: &str = "
- [1, {a: [1, -200, 2.5, ~, true, 18446744073709551615], 3: !!binary /w==}]
- [2, {enc: aes, version: 3, id: web1, load: sealed, enc_algo: OAEP-SHA1, sig_algo: PKCS1v15-SHA1}]
- [2, {enc: clear, version: 3, load: {cmd: _auth, id: db1, nonce: '0', token: a, autosign_grains: {a: 1}}}]
- [3, {cmd: publish, fun: [test.arg], arg: [[a=1, {__kwarg__: true}]], tgt: 'G@os:a', tgt_type: compound, kwargs: {}}]
- [3, {cmd: runner, fun: jobs.active, kwarg: {arg: [1], kwarg: {a: 1}}}]
- [4, {cmd: _return, jid: '20260101000000000000', fun: test.ping, return: true, retcode: [0], out: txt}]
- [4, {cmd: _return, jid: req, fun: test.arg, fun_args: [1], return: {a: 1}, schedule: s, metadata: {a: 1}}]
- [4, {cmd: _pillar, grains: {os: Debian}, saltenv: base, pillarenv: base, pillar_override: {a: 1}}]
- [4, {cmd: _minion_event, tag: a/b, data: {c: 1}, pretag: d}]
- [4, {cmd: _minion_event, events: [{tag: a, data: 1}], pretag: d}]
- [4, {cmd: _mine, data: {a: 1}, clear: true}]
- [4, {cmd: _mine_get, tgt: 'web*', tgt_type: glob, fun: 'a,b'}]
- [4, {cmd: _mine_delete, fun: a}]
- [4, {cmd: _serve_file, path: a/b, saltenv: base, loc: 1, gzip: 3}]
- [4, {cmd: _file_hash_and_stat, path: a/b, saltenv: base}]
- [4, {cmd: _file_list, prefix: a, saltenv: base}]
- [4, {cmd: _file_recv, path: [a, b], loc: 0, data: c}]
- [4, {cmd: minion_pub, fun: test.ping, arg: [a=1], tgt: '*', tmo: 1, no_parse: [a]}]
- [4, {cmd: pub_ret, jid: '1'}]
- [5, {cmd: _master_opts}]
- [5, {cmd: _return, id: web1, jid: '1', tok: a}]
";

fn run(input: &[u8]) -> bool {
    let Some((choice, bytes)) = input.split_first() else { return false };
    let ask = |wrapping| unpack(bytes).is_ok_and(|load| master::ask(wrapping, &load));
    match choice % 6 {
        0 => frames(bytes),
        1 => message(bytes),
        2 => ask(Wrapping::None),
        3 => ask(Wrapping::FromClient),
        4 => ask(Wrapping::Sealed { version: 3 }),
        _ => ask(Wrapping::Sealed { version: 2 }),
    }
}

/// However a stream is split, it says the same.
fn frames(stream: &[u8]) -> bool {
    let read = |size: usize| {
        let (mut decoder, mut said) = (Decoder::default(), Vec::new());
        for piece in stream.chunks(size) {
            decoder.push(piece);
            while let Some(incoming) = decoder.pop().ok()? {
                said.push(incoming);
            }
        }
        Some((said, decoder.announced()))
    };
    let whole = read(usize::MAX);
    assert_eq!(read(7), whole);
    whole.is_some()
}

fn message(bytes: &[u8]) -> bool {
    let Ok(data) = unpack(bytes) else { return false };
    let packed = pack(&data);
    assert_eq!(pack(&unpack(&packed).expect("what was packed unpacks")), packed);
    data.thaw().freeze().is_ok()
}

fn seeds() -> Vec<Vec<u8>> {
    let stream = [zmtp::opening(SocketType::Req, true), zmtp::ping(), zmtp::message(&[b"", &[7; 300]])];
    let time = seed(1, b"\xc7\x18\x4e20260303T10:15:02.000001");
    let constant = seed(1, b"\xd6\x4f\x92\xa1a\xc0");
    packed_seeds(LOADS, pack).into_iter().chain([seed(0, stream.concat()), time, constant]).collect()
}
