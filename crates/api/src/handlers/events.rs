//! `/events`. A stream has no queue: while its reader stalls, the master keeps only its place on the bus.

use std::convert::Infallible;
use std::time::Duration;

use brine_protocol::Event;
use brine_protocol::client::{Answer, Command};
use brine_value::Data;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::StatusCode;
use hyper::body::{Bytes, Frame};
use hyper::header::HeaderName;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::gate::{Answers, Login};
use crate::reply::{Failure, Outcome, Reply, to_json};
use crate::request::Request;

pub const MAX_STREAMS: usize = 4096;
/// A quiet stream carries something this often, so that proxies keep it and a dead reader is found.
pub const HEARTBEAT: Duration = Duration::from_secs(30);

/// The events that a user may see.
pub struct Feed {
    answers: Answers,
    _place: OwnedSemaphorePermit,
}

impl Feed {
    /// No event that is fired after this has returned is missed.
    pub async fn open(request: &Request, login: &Login) -> Outcome<Self> {
        let full = |_| Failure::new(StatusCode::SERVICE_UNAVAILABLE, "Too many event streams are open");
        let place = request.site.streams.clone().try_acquire_owned().map_err(full)?;
        let mut answers = login.ask(Command::FollowAll {}).await?;
        answers.next().await?;
        Ok(Self { answers, _place: place })
    }

    /// `None` once the token has ended or the master has stopped. If this is dropped, no event is lost.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            if let Answer::Event { event } = self.answers.next().await.ok()?? {
                return Some(event);
            }
        }
    }
}

pub async fn stream(request: Request, login: Login) -> Outcome {
    if request.query().next().is_some() {
        return Err(Failure::bad_request(
            "The /events endpoint takes no query parameters; send the token in X-Auth-Token or the session cookie",
        ));
    }
    stream_as(&request, &login, |event| format!("tag: {}\n{}", event.tag, data_line(event))).await
}

pub async fn stream_as(request: &Request, login: &Login, word: fn(&Event) -> String) -> Outcome {
    let events = stream::unfold(Feed::open(request, login).await?, move |mut feed| async move {
        let text = match timeout(HEARTBEAT, feed.next()).await {
            Ok(event) => word(&event?),
            Err(_) => ":\n".into(),
        };
        Some((text, feed))
    });
    let frame = |text: String| Ok::<_, Infallible>(Frame::data(Bytes::from(text)));
    let body = StreamBody::new(stream::iter(["retry: 400\n".to_owned()]).chain(events).map(frame));
    let reply = Reply::body("text/event-stream;charset=utf-8", body.boxed_unsync());
    Ok(reply.with(HeaderName::from_static("x-accel-buffering"), "no"))
}

/// Data that is too large or too deep for JSON gives way to the reason.
pub fn data_line(event: &Event) -> String {
    let json = |data| to_json(&Data::map([("tag", event.tag.clone().into()), ("data", data)]));
    let json = json(event.data.clone()).or_else(|error| json(Data::map([("error", error.to_string())])));
    format!("data: {}\n\n", json.unwrap_or_default())
}
