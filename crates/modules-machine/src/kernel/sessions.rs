//! Who is logged in, from `utmp`.

const RECORD_BYTES: usize = 384;
const USER_PROCESS: i16 = 7;

pub struct Session {
    pub user: String,
    pub terminal: String,
    pub host: String,
    pub started: u32,
    pub pid: u32,
}

/// None on a machine that keeps no such file.
pub fn all() -> Vec<Session> {
    parse(&brine_host::read_regular("/var/run/utmp").unwrap_or_default())
}

pub fn parse(utmp: &[u8]) -> Vec<Session> {
    let session = |record: &[u8; RECORD_BYTES]| {
        let text = |start: usize, length| {
            let bytes = record[start..start + length].split(|&byte| byte == 0).next().unwrap_or_default();
            String::from_utf8_lossy(bytes).into_owned()
        };
        let number = |start: usize| record[start..].first_chunk().map(|bytes| u32::from_ne_bytes(*bytes));
        (i16::from_ne_bytes(*record.first_chunk()?) == USER_PROCESS).then_some(Session {
            pid: number(4)?,
            terminal: text(8, 32),
            user: text(44, 32),
            host: text(76, 256),
            started: number(340)?,
        })
    };
    utmp.as_chunks().0.iter().filter_map(session).collect()
}
