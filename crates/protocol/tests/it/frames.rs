//! The decoder, on good, damaged and oversized input, and the bytes of version 1.

use brine_protocol::frame::{Decoder, MAX_EARLY_FRAME, MAX_FRAME, check_size, encode, pack, unpack};
use brine_protocol::link::{FromMinion, Hello};
use brine_protocol::{Greeting, Jid, JobReturn, Protocol, Request};
use brine_value::limits::{MAX_DEPTH, MAX_ITEMS};
use brine_value::{Data, ErrorKind};
use fastrand::Rng;

fn random_data(rng: &mut Rng, depth: u32) -> Data {
    match rng.u8(..if depth == 0 { 6 } else { 8 }) {
        0 => Data::None,
        1 => rng.bool().into(),
        2 => (rng.i64(..) >> rng.u8(..64)).into(),
        3 => rng.f64().into(),
        4 => (0..rng.usize(..40)).map(|_| rng.char(..)).collect::<String>().into(),
        5 => Data::Bytes((0..rng.usize(..300)).map(|_| rng.u8(..)).collect()),
        6 => Data::list((0..rng.usize(..5)).map(|_| random_data(rng, depth - 1))),
        _ => Data::map((0..rng.usize(..5)).map(|_| (random_data(rng, 0), random_data(rng, depth - 1)))),
    }
}

fn return_of(value: Data) -> FromMinion {
    let result = JobReturn { value, retcode: 0, outputter: None, ..JobReturn::default() };
    FromMinion::Request { number: 7, request: Request::Return { jid: Jid::new("1").unwrap(), result } }
}

fn value_of(message: FromMinion) -> Data {
    match message {
        FromMinion::Request { request: Request::Return { result, .. }, .. } => result.value,
        other => panic!("not a return: {other:?}"),
    }
}

#[test]
fn messages_survive_any_split() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let sent: Vec<Data> = (0..5).map(|_| random_data(&mut rng, 3)).collect();
        let stream: Vec<u8> =
            sent.iter().flat_map(|value| encode(&return_of(value.clone())).unwrap()).collect();
        let (mut decoder, mut received) = (Decoder::new(MAX_FRAME), Vec::new());
        for piece in stream.chunks(rng.usize(1..200)) {
            decoder.push(piece);
            while let Some(message) = decoder.pop().unwrap() {
                received.push(value_of(message));
            }
        }
        assert_eq!(received, sent);
    }
}

#[test]
fn damaged_frames_give_an_error_or_a_message_that_encodes_again() {
    let mut rng = Rng::with_seed(2);
    let mut refused = 0;
    for _ in 0..5000 {
        let mut frame = encode(&return_of(random_data(&mut rng, 2))).unwrap();
        for _ in 0..rng.usize(1..4) {
            let index = rng.usize(..frame.len());
            frame[index] = rng.u8(..);
        }
        let mut decoder = Decoder::new(MAX_FRAME);
        decoder.push(&frame);
        match decoder.pop::<FromMinion>() {
            Ok(message) => assert!(encode(&message).is_ok()),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 1000, "{refused}");
}

#[test]
fn an_oversized_frame_is_refused_from_its_header() {
    let mut decoder = Decoder::new(MAX_EARLY_FRAME);
    decoder.push(&(MAX_EARLY_FRAME as u32 + 1).to_be_bytes());
    assert_eq!(decoder.pop::<Hello>().unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(check_size(&Data::Bytes(vec![0; MAX_FRAME].into())).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn nesting_is_limited_in_known_and_unknown_fields() {
    let nested = |depth| (0..depth).fold(Data::None, |inner, _| Data::list([inner]));
    assert!(unpack::<FromMinion>(&pack(&return_of(nested(MAX_DEPTH))).unwrap()).is_ok());
    assert!(unpack::<FromMinion>(&pack(&return_of(nested(MAX_DEPTH + 1))).unwrap()).is_err());
    let bomb = [&b"\x82\xa2id\xa1a\xa1x"[..], &[0x91; 100_000], b"\xc0"].concat();
    assert!(unpack::<Hello>(&bomb).is_err());
}

#[test]
fn unknown_fields_are_skipped() {
    assert_eq!(&*unpack::<Hello>(b"\x82\xa2id\xa3web\xa5later\x01").unwrap().id, "web");
}

#[test]
fn version_one_keeps_its_bytes() {
    assert_eq!(
        encode(&Greeting { newest: None, ..Protocol::LINK.greeting() }).unwrap(),
        b"\0\0\0\x18\x82\xa8protocol\xa4link\xa7version\x01"
    );
    assert_eq!(
        pack(&return_of(true.into())).unwrap(),
        b"\x81\xa7Request\x82\xa6number\x07\xa7request\x81\xa6Return\x82\xa3jid\xa11\
          \xa6result\x83\xa5value\xc3\xa7retcode\x00\xa9outputter\xc0"
    );
}

#[test]
fn peers_speak_the_newest_version_that_they_share() {
    let shared =
        |version, newest| Protocol::LINK.check(&Greeting { protocol: "link".into(), version, newest });
    assert_eq!([shared(1, None), shared(1, Some(2)), shared(2, Some(9))].map(Result::unwrap), [1, 2, 4]);
    assert!(shared(8, Some(9)).unwrap_err().message().contains("version 8"));
    assert!(Protocol::LINK.check(&Protocol::WORKER.greeting()).is_err());
}

#[test]
fn too_many_items_are_refused_before_they_are_built_or_sent() {
    let decoded = |body: &[u8]| {
        let mut decoder = Decoder::new(MAX_FRAME);
        decoder.push(&[&(body.len() as u32).to_be_bytes(), body].concat());
        decoder.pop::<Data>()
    };
    let long = Data::from("x".repeat(MAX_ITEMS));
    let scalars =
        Data::list([long, Data::Bytes([0xdd; 9].into()), 1.5.into(), Data::map([("a", Data::None)])]);
    assert_eq!(decoded(&pack(&scalars).unwrap()).unwrap(), Some(scalars.clone()));
    // A list of two: those scalars, and a list or a map of nothings.
    for (marker, length) in [(0xdd, MAX_ITEMS), (0xdf, MAX_ITEMS / 2)] {
        let header =
            [&[0x92][..], &pack(&scalars).unwrap(), &[marker], &(length as u32).to_be_bytes()].concat();
        let error = decoded(&[header, vec![0xc0; MAX_ITEMS]].concat()).unwrap_err();
        assert_eq!(error.message(), "A message has more than 10000000 items");
    }
    assert_eq!(check_size(&vec![(); MAX_ITEMS]).unwrap_err().kind(), ErrorKind::Limit);
}
