use brine_netconf::Error;
use brine_netconf::framing::{Decoder, Framing};
use fastrand::Rng;

const BOTH: [Framing; 2] = [Framing::Delimited, Framing::Chunked];

/// Mostly pieces of the markers, so that near misses are common.
fn noise(rng: &mut Rng) -> Vec<u8> {
    let pieces = ["]", "]]>", ">", "\n", "#", "\n#", "\n##\n", "\n#3\n", "1", "0", "é", "<a/>", "4294967295"];
    (0..rng.usize(1..12)).flat_map(|_| pieces[rng.usize(..pieces.len())].bytes()).collect()
}

/// The messages before the first error, and whether there was one.
fn decode(framing: Framing, wire: &[u8], mut step: impl FnMut() -> usize) -> (Vec<Vec<u8>>, bool) {
    let (mut decoder, mut messages, mut rest) = (Decoder::new(framing, 200), Vec::new(), wire);
    while !rest.is_empty() {
        let (now, later) = rest.split_at(step().min(rest.len()));
        decoder.feed(now);
        rest = later;
        loop {
            match decoder.message() {
                Ok(Some(message)) => messages.push(message),
                Ok(None) => break,
                Err(_) => return (messages, true),
            }
        }
    }
    (messages, false)
}

#[test]
fn what_is_encoded_is_decoded_however_it_arrives() {
    let mut rng = Rng::with_seed(830);
    for framing in BOTH.repeat(2000) {
        let mut messages: Vec<_> = (0..4).map(|_| noise(&mut rng)).collect();
        messages.retain(|message| framing.encode(message).is_ok());
        let wire: Vec<_> = messages.iter().flat_map(|message| framing.encode(message).unwrap()).collect();
        assert_eq!(decode(framing, &wire, || rng.usize(1..20)), (messages, false));
    }
}

#[test]
fn chunks_of_any_size_make_one_message() {
    let mut rng = Rng::with_seed(6242);
    for _ in 0..2000 {
        let (message, mut wire) = (noise(&mut rng), Vec::new());
        for chunk in message.chunks(rng.usize(1..15)) {
            wire.extend([format!("\n#{}\n", chunk.len()).as_bytes(), chunk].concat());
        }
        wire.extend(b"\n##\n");
        assert_eq!(decode(Framing::Chunked, &wire, || rng.usize(1..9)), (vec![message], false));
    }
}

#[test]
fn noise_means_the_same_however_it_arrives() {
    let mut rng = Rng::with_seed(1);
    for framing in BOTH.repeat(4000) {
        let wire = [noise(&mut rng), noise(&mut rng)].concat();
        assert_eq!(
            decode(framing, &wire, || 1),
            decode(framing, &wire, || usize::MAX),
            "{}",
            wire.escape_ascii()
        );
    }
}

#[test]
fn bad_headers_and_long_messages_are_refused_before_their_end() {
    let blanks = " ".repeat(40);
    for wire in
        ["\n#0\n", "\n#01\n", "\n#-1\n", "\n#1x\n", "\n##\n", "<rpc", "\n#201\n", "\n#4294967296\n", &blanks]
    {
        assert_eq!(decode(Framing::Chunked, wire.as_bytes(), || 1), (vec![], true), "{wire:?}");
    }
    assert_eq!(decode(Framing::Chunked, "\n#1\nx".repeat(201).as_bytes(), || 7), (vec![], true));
    assert_eq!(decode(Framing::Delimited, &[b'x'; 206], || 7), (vec![], true));
    let longest = vec![b'x'; 200];
    for framing in BOTH {
        assert_eq!(decode(framing, &framing.encode(&longest).unwrap(), || 1), (vec![longest.clone()], false));
    }
}

#[test]
fn a_message_cannot_hold_its_own_delimiter() {
    for message in ["a]]>]]>b", "a]]>"] {
        assert!(matches!(Framing::Delimited.encode(message.as_bytes()), Err(Error::Invalid(_))));
    }
}

#[test]
fn the_framing_can_change_after_the_hello() {
    let mut decoder = Decoder::new(Framing::Delimited, 200);
    decoder.feed(b"<hello/>]]>]]>\n\n#4\n<ok/\n#1\n>\n##\n");
    assert_eq!(decoder.message().unwrap().unwrap(), b"<hello/>");
    decoder.framing = Framing::Chunked;
    assert_eq!(decoder.message().unwrap().unwrap(), b"<ok/>");
}
