//! Times against the answers of Salt's libraries, and the timetable on simulated clocks.

mod clocks;
mod entries;
mod recorded;
mod simulation;
