//! Built-in modules for data, commands and the network.
#![deny(clippy::disallowed_methods)]

mod config;
mod defaults;
mod dnsutil;
mod environ;
mod grains;
mod hashutil;
mod http;
mod jinja;
mod logging;
mod lookup_table;
mod matching;
mod mine;
mod network;
mod options;
mod pillar;
mod random;
mod saltutil;
mod sdb;
mod slsutil;
mod smbios;
mod states;
mod sys;
mod test;
mod text_file;

use brine_runtime::Registry;

pub use self::mine::over_ssh::MODULE as MINE_OVER_SSH;
pub use self::saltutil::{SyncFilter, sync_kind};

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &config::MODULE,
        &defaults::MODULE,
        &dnsutil::DIG_MODULE,
        &dnsutil::MODULE,
        &environ::MODULE,
        &grains::MODULE,
        &hashutil::MODULE,
        &http::MODULE,
        &jinja::MODULE,
        &logging::MODULE,
        &matching::MODULE,
        &mine::MODULE,
        &network::MODULE,
        &pillar::MODULE,
        &random::MODULE,
        &saltutil::MODULE,
        &sdb::MODULE,
        &slsutil::MODULE,
        &smbios::MODULE,
        &sys::MODULE,
        &test::MODULE,
    ]);
    registry.states.add(&[&states::grains::MODULE, &states::http::MODULE, &states::repeat::MODULE]);
}
