//! Names that could leave a folder are refused, whether they are made or decoded.

use brine_protocol::frame::{pack, unpack};
use brine_protocol::{ContentHash, Environment, Jid, MinionId, ServedPath};

#[test]
fn no_name_leaves_its_folder() {
    for text in ["..", "../x", "a/../../x", "/etc/passwd", "a\0b"] {
        let bytes = pack(&text).unwrap();
        assert!(MinionId::new(text).is_err() && unpack::<MinionId>(&bytes).is_err(), "{text:?}");
        assert!(Jid::new(text).is_err() && unpack::<Jid>(&bytes).is_err(), "{text:?}");
        assert!(Environment::new(text).is_err() && unpack::<Environment>(&bytes).is_err(), "{text:?}");
        assert!(ServedPath::new(text).is_err() && unpack::<ServedPath>(&bytes).is_err(), "{text:?}");
        assert!(ContentHash::new(text).is_err() && unpack::<ContentHash>(&bytes).is_err(), "{text:?}");
    }
}

#[test]
fn a_minion_id_is_one_visible_file_name() {
    for text in ["web-1.example.test", "büro 2", "-x"] {
        assert_eq!(&*MinionId::new(text).unwrap(), text);
    }
    for text in ["", ".hidden", "a/b", "a\\b", "a\nb", "\x1b[2J", &"x".repeat(256)] {
        assert!(MinionId::new(text).is_err(), "{text:?}");
    }
}
