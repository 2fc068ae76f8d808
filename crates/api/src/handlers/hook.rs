//! `/hook`: each request becomes an event.

use brine_protocol::Event;
use brine_protocol::client::Command;
use brine_value::Data;
use brine_web::as_shown;

use crate::gate::Login;
use crate::reply::{Failure, Outcome, Reply};
use crate::request::{Request, TOKEN_HEADER};

const ADDRESS_HEADER: &str = "remote-addr";
/// Others can read the event, and the address is not the sender's to give.
const WITHHELD: [&str; 5] = [TOKEN_HEADER, "authorization", "proxy-authorization", "cookie", ADDRESS_HEADER];

pub async fn fire(request: Request, login: Login) -> Outcome {
    login.collect(Command::Fire { events: vec![event(&request).await?] }).await?;
    Ok(fired())
}

pub async fn fire_for_anyone(request: Request) -> Outcome {
    let open = request.site.settings.open_hook.as_ref().ok_or_else(Failure::not_found)?;
    request.site.gate.fire_for_anyone(open, event(&request).await?).await?;
    Ok(fired())
}

fn fired() -> Reply {
    Reply::data(Data::map([("success", true)]))
}

async fn event(request: &Request) -> Outcome<Event> {
    let content = request.content().await?;
    let headers = request.head.headers.iter().filter(|(name, _)| !WITHHELD.contains(&name.as_str()));
    let headers =
        headers.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
    let data = [
        ("body", String::from_utf8_lossy(&request.body).into_owned().into()),
        ("post", if content.is_true() { content } else { Data::Map([].into()) }),
        (
            "headers",
            as_shown(headers.chain([(ADDRESS_HEADER.into(), request.address.to_string())]).collect()),
        ),
    ];
    let tag = format!("salt/netapi/hook/{}", request.tail);
    Ok(Event::new(tag.trim_end_matches('/'), Data::map(data)))
}
