//! The clear commands of Salt's `LocalClient`. Only peers on this machine get here.

use std::sync::Arc;

use brine_master::Master;
use brine_value::Data;

/// The whole reply to a clear `load` whose `cmd` is not `_auth`.
pub(super) async fn answer(_master: &Arc<Master>, _load: &Data) -> Data {
    let error = Data::map([("name", "AuthorizationError"), ("message", "Authorization error occurred.")]);
    Data::map([("error", error)])
}
