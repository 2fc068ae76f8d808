use brine_saltwire::Crypticle;

use crate::msgpack::some_data;
use crate::{damaged, for_seeds};

#[test]
fn a_message_opens_only_whole_with_its_key_and_its_nonce() {
    for_seeds(1000, |random| {
        let (key, data) = (Crypticle::generate().unwrap(), some_data(random, 1));
        let sealed = key.seal(&data, "asked").unwrap();
        let copy = Crypticle::from_key_string(key.key_string().as_bytes()).unwrap();
        assert_eq!(copy.open(&sealed, "asked").unwrap(), Some(data));
        assert!(key.open(&sealed, "other").is_err());
        assert_eq!(key.derive(b"another").open(&sealed, "asked").unwrap(), None);
        let changed = damaged(random, &sealed);
        assert_eq!(key.open(&changed, "asked").unwrap().is_some(), changed == sealed);
    });
}
