//! The steps of docs/migrating.md, on a live fleet.

use super::rig::{Fleet, MASTER, parse};
use super::stock::Salt;

#[test]
fn a_fleet_moves_from_salt_to_brine() {
    let mut fleet = Fleet::under(Salt::V3008, "auto_accept: True");
    fleet.add_stock(&[(Salt::V3006, "a", ""), (Salt::V3008, "b", "")]);
    assert_eq!(fleet.stock_salt(Salt::V3008, "'*' test.ping"), parse(r#"{"a": true, "b": true}"#));
    fleet.stop_stock(MASTER);
}
