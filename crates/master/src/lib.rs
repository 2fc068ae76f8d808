//! The master, knowing no wire format and no SQL.
