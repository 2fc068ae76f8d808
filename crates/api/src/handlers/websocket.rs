//! `/ws`: the events over a WebSocket, from when the client says that it is ready.

use brine_protocol::login::{Credentials, Secret};
use futures_util::{SinkExt, StreamExt};
use hyper::StatusCode;
use hyper::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, UPGRADE};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::digest::Digest;
use super::events::{Feed, HEARTBEAT, data_line};
use crate::gate::Login;
use crate::reply::{Failure, Outcome, Reply};
use crate::request::Request;

const READY: &str = "websocket client ready";
const MAX_MESSAGE_BYTES: usize = 4 << 10;

pub async fn open_by_path(request: Request) -> Outcome {
    let login = request.enter(Credentials::Token { token: Secret(request.tail.clone()) }, None).await?;
    open(request, login).await
}

pub async fn open(mut request: Request, login: Login) -> Outcome {
    let upgrade = request.head.extensions.remove::<OnUpgrade>();
    let is_asked = request.header("upgrade").is_some_and(|name| name.eq_ignore_ascii_case("websocket"))
        && request.header("sec-websocket-version") == Some("13");
    let (Some(upgrade), Some(key), true) = (upgrade, request.header("sec-websocket-key"), is_asked) else {
        return Err(Failure::bad_request("This path takes only a WebSocket handshake, of version 13"));
    };
    let reply = Reply::empty(StatusCode::SWITCHING_PROTOCOLS)
        .with(CONNECTION, "Upgrade")
        .with(UPGRADE, "websocket")
        .with(SEC_WEBSOCKET_ACCEPT, &derive_accept_key(key.as_bytes()));
    let feed = Feed::open(&request, &login).await?;
    let digest = request.query().any(|(name, _)| name == "format_events").then(|| Digest::new(login));
    let seat = request.seat;
    tokio::spawn(async move { seat.while_seated(async { Ok(converse(upgrade, feed, digest).await) }).await });
    Ok(reply)
}

/// It ends with the connection or the feed.
async fn converse(upgrade: OnUpgrade, mut feed: Feed, mut digest: Option<Digest>) -> Option<()> {
    let limits = WebSocketConfig::default()
        .read_buffer_size(MAX_MESSAGE_BYTES)
        .max_message_size(Some(MAX_MESSAGE_BYTES))
        .max_frame_size(Some(MAX_MESSAGE_BYTES));
    let stream = TokioIo::new(upgrade.await.ok()?);
    let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, Some(limits)).await;
    let mut is_ready = false;
    loop {
        let messages = tokio::select! {
            heard = socket.next() => match heard?.ok()? {
                Message::Text(text) => {
                    is_ready |= text.as_str() == READY;
                    vec![Message::text("server received message")]
                }
                _ => Vec::new(),
            },
            event = feed.next() => match (event, &mut digest) {
                (None, _) => break,
                (Some(_), _) if !is_ready => Vec::new(),
                (Some(event), Some(digest)) => digest.take_in(&event).await.into_iter().map(Message::text).collect(),
                (Some(event), None) => vec![Message::text(data_line(&event))],
            },
            () = sleep(HEARTBEAT) => vec![Message::Ping(Default::default())],
        };
        for message in messages {
            socket.feed(message).await.ok()?;
        }
        socket.flush().await.ok()?;
    }
    timeout(HEARTBEAT, socket.close(None)).await.ok()?.ok()
}
