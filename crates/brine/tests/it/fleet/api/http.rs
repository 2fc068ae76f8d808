//! An HTTP client that sends just what it is told to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use brine_value::Value;

use crate::fleet::rig::parse;

const PATIENCE: Duration = Duration::from_secs(90);
/// The key is RFC 6455's example.
pub const WEBSOCKET: &str = "Connection: Upgrade\nUpgrade: websocket\nSec-WebSocket-Version: 13\n\
                             Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==";

pub struct Http {
    pub url: String,
    pub port: u16,
}

/// Its head has been read.
#[derive(Debug)]
pub struct Response {
    pub status: u16,
    head: String,
    pub input: BufReader<TcpStream>,
}

impl Http {
    pub fn at(url: &str) -> Self {
        let port = url.rsplit(':').next().unwrap().split('/').next().unwrap().parse().unwrap();
        Self { url: url.into(), port }
    }

    /// `headers` has one on each line. A body is JSON unless they say otherwise. Only an upgrade goes as HTTP/1.1,
    /// so no answer comes in chunks.
    pub fn send(&self, line: &str, headers: &str, body: &str) -> Response {
        let version = if headers.contains("Upgrade") { "1.1" } else { "1.0" };
        let usual = [
            ("Host", format!("127.0.0.1:{}", self.port)),
            ("Content-Type", "application/json".into()),
            ("Content-Length", body.len().to_string()),
        ];
        let usual = usual
            .iter()
            .filter(|(name, _)| !headers.contains(name))
            .map(|(name, it)| format!("{name}: {it}"));
        let lines = headers.lines().filter(|line| !line.is_empty()).map(String::from).chain(usual);
        let head = lines.collect::<Vec<_>>().join("\r\n");
        let mut socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(format!("{line} HTTP/{version}\r\n{head}\r\n\r\n{body}").as_bytes()).unwrap();
        let (mut input, mut head) = (BufReader::new(socket), String::new());
        while input.read_line(&mut head).unwrap() > 2 {}
        Response { status: head[9..12].parse().unwrap(), head, input }
    }

    pub fn token(&self, user: &str, password: &str, more: &str) -> String {
        let body = format!(r#"{{"username": "{user}", "password": "{password}", "eauth": "file"{more}}}"#);
        super::at(&self.send("POST /token", "", &body).json(), "0/token").to_string()
    }

    /// The header with a token of the user who may do everything.
    pub fn ada(&self) -> String {
        format!("X-Auth-Token: {}", self.token("ada", "lovelace", ""))
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn text(mut self) -> String {
        let mut text = String::new();
        self.input.read_to_string(&mut text).unwrap();
        text
    }

    pub fn json(self) -> Value {
        parse(&self.text())
    }

    /// Asserts an error, and a part of its text.
    #[track_caller]
    pub fn fails(self, status: u16, words: &str) {
        let (got, text) = (self.status, self.text());
        assert!(got == status && text.contains(words), "{got}: {text}");
    }

    /// The next server-sent event, or `None` at the stream's end.
    pub fn next_event(&mut self) -> Option<Value> {
        (&mut self.input).lines().find_map(|line| line.unwrap().strip_prefix("data: ").map(parse))
    }

    /// Sends a short text over the WebSocket, with a mask that changes nothing.
    pub fn say(&mut self, text: &str) {
        let frame = [&[0x81, 0x80 | text.len() as u8, 0, 0, 0, 0], text.as_bytes()].concat();
        self.input.get_mut().write_all(&frame).unwrap();
    }

    /// The WebSocket's next text, or `None` once it is closed.
    pub fn hear(&mut self) -> Option<String> {
        let mut read = |count: usize| {
            let mut bytes = vec![0; count];
            self.input.read_exact(&mut bytes).map(|()| bytes).unwrap()
        };
        loop {
            let start = read(2);
            let length = match start[1] {
                126 => read(2),
                127 => read(8),
                short => vec![short],
            };
            let payload = read(length.iter().fold(0, |length, &byte| length << 8 | usize::from(byte)));
            match start[0] {
                0x81 => return String::from_utf8(payload).ok(),
                0x88 => return None,
                _ => {}
            }
        }
    }
}
