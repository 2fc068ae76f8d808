//! The exchange of hellos, and then one request at a time.

use russh::client::Msg;
use russh::{Channel, ChannelMsg};

use crate::framing::{Decoder, Framing, MAX_MESSAGE_BYTES};
use crate::ssh::Connection;
use crate::{Document, Element, Error, Login, Result};

pub(crate) const BASE: &str = "urn:ietf:params:xml:ns:netconf:base:1.0";
const VERSION_1_0: &str = "urn:ietf:params:netconf:base:1.0";
const VERSION_1_1: &str = "urn:ietf:params:netconf:base:1.1";

/// Where a vendor departs from the standard.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// Whether to offer NETCONF 1.1.
    pub offers_chunks: bool,
    /// What starts NETCONF where the subsystem is refused.
    pub command: Option<&'static str>,
    /// Mends a reply that is not well formed.
    pub repair: fn(&str) -> Option<String>,
}

impl Dialect {
    pub const STANDARD: Self = Self { offers_chunks: true, command: None, repair: |_| None };
}

/// Dropping it closes the connection, upon which the device releases its locks.
pub struct Session {
    connection: Connection,
    channel: Channel<Msg>,
    decoder: Decoder,
    dialect: Dialect,
    requests: u64,
}

impl Session {
    pub async fn open(login: &Login, dialect: Dialect) -> Result<Self> {
        let connection = Connection::open(login).await?;
        let channel = match (connection.subsystem("netconf").await?, dialect.command) {
            (None, Some(command)) => connection.command(command).await?,
            (channel, _) => channel,
        };
        let channel = channel.ok_or_else(|| Error::Declined("the host does not serve NETCONF".into()))?;
        let decoder = Decoder::new(Framing::Delimited, MAX_MESSAGE_BYTES);
        let mut session = Self { connection, channel, decoder, dialect, requests: 0 };
        session.greet().await?;
        Ok(session)
    }

    async fn greet(&mut self) -> Result<()> {
        let mut ours = Element::new("capabilities").leaf("capability", VERSION_1_0);
        if self.dialect.offers_chunks {
            ours = ours.leaf("capability", VERSION_1_1);
        }
        self.send(Element::new("hello").child(ours)).await?;
        let hello = self.receive("hello").await?;
        let offers_chunks =
            hello.root().descendants("capability").any(|one| one.text().trim() == VERSION_1_1);
        if offers_chunks && self.dialect.offers_chunks {
            self.decoder.framing = Framing::Chunked;
        }
        Ok(())
    }

    pub fn framing(&self) -> Framing {
        self.decoder.framing
    }

    pub fn is_closed(&self) -> bool {
        self.connection.is_closed()
    }

    /// Gives the `rpc-reply`, whatever errors it holds. Only after [`Error::Invalid`] can the session go on.
    pub async fn call(&mut self, operation: Element) -> Result<Document> {
        self.requests += 1;
        let id = self.requests.to_string();
        self.send(Element::new("rpc").attribute("message-id", &id).child(operation)).await?;
        let reply = self.receive("rpc-reply").await?;
        match reply.root().attribute("message-id") {
            Some(other) if other != id => Err(Error::Garbled("the reply is to another request".into())),
            _ => Ok(reply),
        }
    }

    async fn send(&mut self, message: Element) -> Result<()> {
        let xml = message.attribute("xmlns", BASE).to_xml()?;
        let text = format!(r#"<?xml version="1.0" encoding="UTF-8"?>{xml}"#);
        Ok(self.channel.data(&self.framing().encode(text.as_bytes())?[..]).await?)
    }

    async fn receive(&mut self, expected: &str) -> Result<Document> {
        let bytes = loop {
            if let Some(message) = self.decoder.message()? {
                break message;
            }
            match self.channel.wait().await {
                Some(ChannelMsg::Data { data }) => self.decoder.feed(&data),
                Some(ChannelMsg::Eof | ChannelMsg::Close) | None => return Err(Error::Closed),
                Some(_) => {}
            }
        };
        // Descriptions are stored as they were typed, in any encoding.
        let text = String::from_utf8_lossy(&bytes);
        let mend =
            |error| (self.dialect.repair)(&text).and_then(|text| Document::parse(&text).ok()).ok_or(error);
        let document = Document::parse(&text).or_else(mend)?;
        match document.root().name() {
            name if name == expected => Ok(document),
            name => Err(Error::Garbled(format!("expected <{expected}>, and found <{name:.40}>"))),
        }
    }
}
