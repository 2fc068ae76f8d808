use brine_saltwire::msgpack::{Bytes, binary, pack, pack_into, unpack, unpack_first, unpack_within};
use brine_value::{Data, ErrorKind};
use fastrand::Rng;

use crate::{damaged, for_seeds, some_bytes};

pub fn some_data(random: &mut Rng, depth: usize) -> Data {
    let length = [0, 1, 2, 3, 15, 16][random.usize(..6)];
    match random.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => Data::None,
        1 => random.bool().into(),
        2 => Data::Int(random.i64(..) >> random.u32(..64)),
        3 => Data::Float(random.f64() * 1e9),
        4 => some_bytes(random).into_iter().map(char::from).collect::<String>().into(),
        // Bytes that are UTF-8 would come back as text.
        5 => binary([vec![0xff], some_bytes(random)].concat()),
        6 | 7 => Data::list((0..length).map(|_| some_data(random, depth - 1))),
        _ => Data::map((0..length).map(|key| (Data::Int(key), some_data(random, depth - 1)))),
    }
}

#[test]
fn data_survives_both_forms_and_is_never_taken_early() {
    for_seeds(500, |random| {
        let data = some_data(random, 2);
        for form in [Bytes::AsStr, Bytes::AsBin] {
            let mut bytes = Vec::new();
            pack_into(&mut bytes, &data, form);
            let length = bytes.len();
            assert_eq!(unpack(&bytes).unwrap(), data);
            assert_eq!(unpack_first(&bytes[..random.usize(..length)]).unwrap(), None);
            bytes.push(random.u8(..));
            assert_eq!(unpack_first(&bytes).unwrap(), Some((data.clone(), length)));
            assert!(unpack(&bytes).is_err());
        }
    });
}

#[test]
fn whatever_is_read_from_damage_can_be_sent_on() {
    for_seeds(5000, |random| {
        // Salt's two extensions, which Brine reads and never writes.
        let extensions = b"\x92\xc7\x18\x4e20240229T23:59:59.000001\xd6\x4f\x92\xa1N\xc0";
        assert!(unpack(extensions).is_ok());
        let whole = if random.u8(..4) == 0 { extensions.to_vec() } else { pack(&some_data(random, 1)) };
        if let Ok(Some((data, _))) = unpack_first(&damaged(random, &whole)) {
            let mut packed = Vec::new();
            pack_into(&mut packed, &data, Bytes::AsBin);
            assert_eq!(pack(&unpack(&packed).unwrap()), pack(&data));
        }
    });
}

#[test]
fn depth_and_items_are_limited_before_they_are_read() {
    for bytes in [&[0x91; 100_000][..], b"\xdd\xff\xff\xff\xff", b"\xdf\xff\xff\xff\xff"] {
        assert_eq!(unpack(bytes).unwrap_err().kind(), ErrorKind::Limit);
    }
    let six_items = b"\x92\x92\x01\x02\x81\x03\x04";
    assert!(unpack_within(six_items, 6).is_ok());
    assert_eq!(unpack_within(six_items, 5).unwrap_err().kind(), ErrorKind::Limit);
}
