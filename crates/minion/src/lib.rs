//! The minion and its worker.
