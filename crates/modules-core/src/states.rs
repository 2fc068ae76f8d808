//! The states that keep grains, and those that wait for something.

pub mod grains;
pub mod http;
pub mod repeat;
