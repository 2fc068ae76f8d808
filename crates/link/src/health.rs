//! Whether a master of a cluster has its database. It tells whoever sends `GET /` to its port: a load balancer, or
//! another master that has lost the database and wants to know whether it alone has.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use brine_master::Master;
use brine_master::store::Colleague;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

pub(crate) const FIRST_BYTE: u8 = b'G';
const MAX_MESSAGE: u64 = 4096;
const ROUND: Duration = Duration::from_secs(1);
const TIME_TO_ANSWER: Duration = Duration::from_secs(2);
/// Longer than masters differ in noticing that the database has gone, or is back.
const TIME_TO_BE_SURE: Duration = Duration::from_secs(8);

/// The instance keeps a master from taking its own answer for another's.
fn answer_of(instance: i64, has_database: bool) -> String {
    let status = if has_database { "200 OK" } else { "503 Service Unavailable" };
    format!("HTTP/1.0 {status}\r\nBrine-Instance: {instance}\r\nContent-Length: 0\r\n\r\n")
}

pub(crate) async fn answer(mut socket: TcpStream, master: &Master) -> io::Result<()> {
    socket.write_all(answer_of(master.instance(), master.check_cluster().is_ok()).as_bytes()).await?;
    socket.shutdown().await?;
    // Closing with the request unread would reset the connection.
    tokio::io::copy(&mut socket.take(MAX_MESSAGE), &mut tokio::io::sink()).await.map(drop)
}

/// A master without its database keeps its minions only while it finds that the others are no better off.
pub async fn watch_for_isolation(master: Arc<Master>) -> Infallible {
    if !master.is_in_cluster() {
        return std::future::pending().await;
    }
    let (mut isolated_since, mut has_said) = (None, false);
    loop {
        sleep(ROUND).await;
        if master.check_cluster().is_ok() || all_lack_it(&master).await {
            (isolated_since, has_said) = (None, false);
        } else if isolated_since.get_or_insert_with(Instant::now).elapsed() >= TIME_TO_BE_SURE
            && master.check_cluster().is_err()
        {
            if !std::mem::replace(&mut has_said, true) {
                log::warn!(
                    "Other masters may have the database that this one lacks, so its minions are sent away"
                );
            }
            master.dismiss_minions();
        }
    }
}

/// One that is silent may be dead or out of reach, and counts for nothing. If all are, this master is the one cut off.
async fn all_lack_it(master: &Master) -> bool {
    let own = master.instance();
    let ask = |colleague| async move {
        match timeout(TIME_TO_ANSWER, has_it(colleague, own)).await.ok()? {
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => Some(false),
            answer => answer.ok()?,
        }
    };
    let answers = master.colleagues().into_iter().map(ask).collect::<JoinSet<_>>().join_all().await;
    answers.is_empty() || (answers.contains(&Some(false)) && !answers.contains(&Some(true)))
}

/// `None` if what answers is not another master.
async fn has_it(Colleague { name, host, port, .. }: Colleague, own: i64) -> io::Result<Option<bool>> {
    let Some(port) = port else { return Ok(None) };
    // One that shares the database's machine is known only by its id.
    let host = host.as_deref().unwrap_or_else(|| name.trim_end_matches("_master"));
    let (mut socket, mut said) = (TcpStream::connect((host, port)).await?, String::new());
    socket.write_all(b"GET / HTTP/1.0\r\n\r\n").await?;
    socket.take(MAX_MESSAGE).read_to_string(&mut said).await?;
    let instance = said.lines().find_map(|line| line.strip_prefix("Brine-Instance: ")?.parse::<i64>().ok());
    Ok(instance.filter(|instance| *instance != own).map(|instance| said == answer_of(instance, true)))
}
