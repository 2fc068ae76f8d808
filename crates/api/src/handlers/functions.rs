//! The routes that run functions: `/`, `/run`, `/minions`, `/jobs` and `/keys`.

use std::sync::Arc;

use brine_protocol::login::Credentials;
use brine_value::{Data, Error};
use hyper::StatusCode;
use hyper::header::CONTENT_DISPOSITION;

use crate::clients::{carry_out, rehearse};
use crate::content::Allowance;
use crate::gate::Login;
use crate::lowstate::{self, CLIENTS, Order, with};
use crate::reply::{Failure, Outcome, Reply};
use crate::request::Request;

pub async fn welcome(_: Request) -> Outcome {
    Ok(Reply::data(Data::map([("return", "Welcome".into()), ("clients", Data::list(CLIENTS))])))
}

pub async fn run_as_user(request: Request, login: Login) -> Outcome {
    let content = request.content().await?;
    Ok(Reply::returning(Data::list(run_all(&request, login, lowstate::chunks(&content)?).await?)))
}

pub async fn run(request: Request) -> Outcome {
    let content = request.content().await?;
    Ok(Reply::returning(Data::list(run_signed(&request, lowstate::chunks(&content)?).await?)))
}

pub async fn show_grains(request: Request, login: Login) -> Outcome {
    let target = if request.tail.is_empty() { "*" } else { &request.tail };
    let grains =
        run_one(&request, login, &[("client", "local"), ("fun", "grains.items"), ("tgt", target)]).await?;
    Ok(Reply::returning(Data::list([grains])))
}

pub async fn start_jobs(request: Request, login: Login) -> Outcome {
    let content = request.content().await?;
    let chunks: Vec<_> =
        lowstate::chunks(&content)?.iter().map(|it| with(it, "client", "local_async")).collect();
    let receipts = run_all(&request, login, &chunks).await?;
    let prefix = &request.site.settings.prefix;
    let link = |receipt: &Data| Some(Data::map([("href", format!("{prefix}/jobs/{}", receipt.get("jid")?))]));
    let links = Data::map([("jobs", Data::list(receipts.iter().filter_map(link)))]);
    let reply = Reply::data(Data::map([("return", Data::list(receipts)), ("_links", links)]));
    Ok(reply.with_status(StatusCode::ACCEPTED))
}

pub async fn list_jobs(request: Request, login: Login) -> Outcome {
    let jobs = run_one(&request, login, &[("client", "runner"), ("fun", "jobs.list_jobs")]).await?;
    Ok(Reply::returning(Data::list([jobs])))
}

pub async fn show_job(request: Request, login: Login) -> Outcome {
    let chunk = [("client", "runner"), ("fun", "jobs.list_job"), ("jid", &request.tail)];
    let job = run_one(&request, login, &chunk).await?;
    let results =
        job.get("Result").and_then(Data::as_map).ok_or_else(|| Failure::bad_request(job.to_string()))?;
    let returns =
        Data::map(results.iter().map(|(id, it)| (id.clone(), it.get("return").cloned().unwrap_or_default())));
    Ok(Reply::data(Data::map([("info", Data::list([job])), ("return", Data::list([returns]))])))
}

pub async fn list_keys(request: Request, login: Login) -> Outcome {
    let answer = run_one(&request, login, &[("client", "wheel"), ("fun", "key.list_all")]).await?;
    Ok(Reply::returning(wheel_return(&answer)?))
}

pub async fn show_key(request: Request, login: Login) -> Outcome {
    let chunk = [("client", "wheel"), ("fun", "key.finger"), ("match", &request.tail)];
    Ok(Reply::returning(wheel_return(&run_one(&request, login, &chunk).await?)?))
}

pub async fn make_key(request: Request) -> Outcome {
    let content = request.content().await?;
    let [given] = lowstate::chunks(&content)? else {
        return Err(Failure::bad_request("Ask for one key at a time"));
    };
    let renamed = |(name, value): &(Data, Data)| match name.as_str() {
        Some("mid") => ("id_".into(), value.clone()),
        // A form has only text, and the function would take `false` for yes.
        Some("force") => (name.clone(), ["true", "1"].contains(&&*value.to_string().to_lowercase()).into()),
        _ => (name.clone(), value.clone()),
    };
    let chunk = Data::map(given.as_map().unwrap_or_default().iter().map(renamed));
    let id = chunk.get("id_").map(Data::to_string).unwrap_or_default();
    let chunk = with(&with(&chunk, "client", "wheel"), "fun", "key.gen_accept");
    let pair = wheel_return(&run_signed(&request, &[chunk]).await?.pop().unwrap_or_default())?;
    let [Some(public), Some(private)] = ["pub", "priv"].map(|name| pair.get(name).and_then(Data::as_str))
    else {
        return Err(Failure::new(
            StatusCode::CONFLICT,
            format!("'{id}' has a key already; force=true replaces it"),
        ));
    };
    let archive = archive(&[("minion.pub", 0o644, public), ("minion.pem", 0o600, private)]);
    let archive =
        archive.map_err(|cause| Failure::internal(Error::io("pack the keys", cause).to_string()))?;
    let name = id.replace(|c: char| !c.is_ascii_alphanumeric() && !".-_".contains(c), "");
    let disposition = format!("attachment; filename=\"saltkeys-{name}.tar\"");
    Ok(Reply::bytes("application/x-tar", archive).with(CONTENT_DISPOSITION, &disposition))
}

fn archive(files: &[(&str, u32, &str)]) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(name, mode, text) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, name, text.as_bytes())?;
    }
    archive.into_inner()
}

fn wheel_return(answer: &Data) -> Outcome<Data> {
    let part = |name| answer.get("data").and_then(|data| data.get(name)).cloned().unwrap_or_default();
    if part("success").is_true() {
        Ok(part("return"))
    } else {
        Err(Failure::bad_request(part("return").to_string()))
    }
}

async fn run_one(request: &Request, login: Login, chunk: &[(&str, &str)]) -> Outcome<Data> {
    Ok(run_all(request, login, &[Data::map(chunk.iter().copied())]).await?.pop().unwrap_or_default())
}

async fn run_all(request: &Request, login: Login, chunks: &[Data]) -> Outcome<Vec<Data>> {
    let login = Arc::new(login);
    run_each(request, chunks, &vec![login; chunks.len()]).await
}

/// A password is checked once, and makes a token that lasts for this request, since a chunk can be several commands.
async fn run_signed(request: &Request, chunks: &[Data]) -> Outcome<Vec<Data>> {
    let mut logins: Vec<Arc<Login>> = Vec::new();
    for (index, chunk) in chunks.iter().enumerate() {
        let former = logins.last().filter(|_| lowstate::have_same_credentials(chunk, &chunks[index - 1]));
        let login = match (former, lowstate::credentials(chunk)?) {
            (Some(login), _) => login.clone(),
            (None, token @ Credentials::Token { .. }) => Arc::new(request.enter(token, None).await?),
            (None, password) => Arc::new(request.enter(password, None).await?.passing()),
        };
        logins.push(login);
    }
    run_each(request, chunks, &logins).await
}

/// Nothing runs unless every chunk is understood and allowed. A later failure tells of what has run.
async fn run_each(request: &Request, chunks: &[Data], logins: &[Arc<Login>]) -> Outcome<Vec<Data>> {
    let (mut allowance, mut orders) = (Allowance::for_body(request.body.len()), Vec::new());
    for (chunk, login) in chunks.iter().zip(logins) {
        orders.push((Order::read(chunk, &request.site, &login.session.user, &mut allowance)?, login));
    }
    for (order, login) in orders.iter().skip(1) {
        rehearse(order, login).await?;
    }
    let mut returns = Vec::new();
    for (index, (order, login)) in orders.into_iter().enumerate() {
        match carry_out(order, login, &request.site).await {
            Ok(more) => returns.extend(more),
            Err(failure) if index == 0 => return Err(failure),
            Err(failure) => return Err(failure.after(returns)),
        }
    }
    Ok(returns)
}
