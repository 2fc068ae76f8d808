use brine_saltwire::zmtp::{self, Decoder, Incoming, MAX_EARLY_MESSAGE, Ready, SocketType};
use brine_value::ErrorKind;
use fastrand::Rng;

use crate::{damaged, for_seeds, some_bytes};

const LIMIT: usize = 1 << 20;

/// A peer's bytes, and what they say.
fn some_stream(random: &mut Rng) -> (Vec<u8>, Vec<Result<Incoming, ErrorKind>>) {
    let ready = Ready { socket_type: "SUB".into(), is_brine: random.bool(), has_commands: true };
    let mut bytes = zmtp::opening(SocketType::Sub, ready.is_brine);
    let mut said = vec![Ok(Incoming::Ready(ready.clone()))];
    for _ in 0..random.usize(..8) {
        let parts: Vec<_> = (0..random.usize(1..4)).map(|_| some_bytes(random)).collect();
        let (more, incoming) = match random.u8(..6) {
            0 => (zmtp::ping(), Incoming::Ping { context: Vec::new() }),
            1 => (zmtp::pong(b"context"), Incoming::Other),
            2 => (zmtp::subscribe(&ready, b"topic"), Incoming::Subscribe(b"topic".into())),
            _ => (
                zmtp::message(&parts.iter().map(Vec::as_slice).collect::<Vec<_>>()),
                Incoming::Message(parts),
            ),
        };
        bytes.extend(more);
        said.push(Ok(incoming));
    }
    (bytes, said)
}

/// Up to the first error.
fn decode(bytes: &[u8], piece: usize) -> Vec<Result<Incoming, ErrorKind>> {
    let (mut decoder, mut said) = (Decoder::default(), Vec::new());
    decoder.set_limit(LIMIT);
    for piece in bytes.chunks(piece) {
        decoder.push(piece);
        while let Some(outcome) = decoder.pop().transpose() {
            said.push(outcome.map_err(|error| error.kind()));
            if said.last().is_some_and(Result::is_err) {
                return said;
            }
        }
    }
    said
}

#[test]
fn a_stream_says_the_same_however_it_is_split() {
    for_seeds(500, |random| {
        let (bytes, said) = some_stream(random);
        assert_eq!(decode(&bytes, random.usize(1..300)), said);
    });
}

#[test]
fn so_does_a_damaged_one() {
    for_seeds(5000, |random| {
        let (bytes, _) = some_stream(random);
        let bytes = damaged(random, &bytes);
        assert_eq!(decode(&bytes, random.usize(1..300)), decode(&bytes, usize::MAX));
    });
}

#[test]
fn too_much_is_refused_as_soon_as_it_is_announced() {
    let long = |flags: u8, length: u64| [&[flags | 2][..], &length.to_be_bytes()].concat();
    let limit = MAX_EARLY_MESSAGE as u64;
    for (frames, refusal) in [
        (long(0, limit), None),
        (long(0, limit + 1), Some(ErrorKind::Limit)),
        (long(0, u64::MAX), Some(ErrorKind::Limit)),
        ([vec![1, 1, 0], long(0, limit)].concat(), Some(ErrorKind::Limit)),
        (long(4, 5000), Some(ErrorKind::Limit)),
        ([1, 0].repeat(9), Some(ErrorKind::Value)),
    ] {
        let mut decoder = Decoder::default();
        decoder.push(&[zmtp::opening(SocketType::Req, false), frames].concat());
        assert!(matches!(decoder.pop(), Ok(Some(Incoming::Ready(_)))));
        assert_eq!(decoder.pop().err().map(|error| error.kind()), refusal);
    }
}
