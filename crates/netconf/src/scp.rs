//! Sends one file by SCP, which devices serve where they have no SFTP.

use std::io::Read;

use brine_text::shell;
use russh::client::Msg;
use russh::{Channel, ChannelMsg};

use crate::ssh::Connection;
use crate::{Error, Login, Result};

const MAX_COMPLAINT_BYTES: usize = 1024;

pub struct Upload<'a> {
    pub contents: &'a mut dyn Read,
    pub length: u64,
    /// Its name there, if `destination` is a directory.
    pub name: &'a str,
    pub destination: &'a str,
}

/// Logs in afresh. `progress` is called at each step forward, so that the caller can tell slow from stuck.
pub async fn upload(login: &Login, file: Upload<'_>, progress: &dyn Fn()) -> Result<()> {
    if [file.name, file.destination].iter().any(|text| text.is_empty() || text.contains(char::is_control)) {
        return Err(Error::Invalid("a file's name is empty, or holds a control character".into()));
    }
    let connection = Connection::open(login).await?;
    let guard = if file.destination.starts_with('-') { "./" } else { "" };
    let command = format!("scp -t {}", shell::quote(&format!("{guard}{}", file.destination)));
    let refused = || Error::Declined("the host does not serve SCP".into());
    let mut channel = connection.command(&command).await?.ok_or_else(refused)?;
    acknowledged(&mut channel).await?;
    channel.data(format!("C0600 {} {}\n", file.length, file.name).as_bytes()).await?;
    acknowledged(&mut channel).await?;

    let (mut block, mut left) = (vec![0; 32 << 10], file.length);
    while left > 0 {
        progress();
        let size = left.min(block.len() as u64);
        let part = &mut block[..size as usize];
        let unreadable = |cause| Error::Invalid(format!("{} cannot be read: {cause}", file.name));
        file.contents.read_exact(part).map_err(unreadable)?;
        channel.data(&*part).await?;
        left -= size;
    }
    channel.data(&[0][..]).await?;
    acknowledged(&mut channel).await?;
    // The file is whole, so the goodbye may fail.
    if channel.eof().await.is_ok() {
        while !matches!(channel.wait().await, None | Some(ChannelMsg::Eof | ChannelMsg::Close)) {}
    }
    Ok(())
}

/// The answer is a zero byte, or a line that says what is wrong.
async fn acknowledged(channel: &mut Channel<Msg>) -> Result<()> {
    let mut complaint = Vec::new();
    let mut is_whole = false;
    while !is_whole && complaint.len() < MAX_COMPLAINT_BYTES {
        match channel.wait().await {
            Some(ChannelMsg::Data { data }) if data.first() == Some(&0) => return Ok(()),
            Some(ChannelMsg::Data { data }) => {
                complaint.extend_from_slice(&data);
                is_whole = data.ends_with(b"\n");
            }
            Some(ChannelMsg::ExtendedData { data, .. }) => complaint.extend_from_slice(&data),
            Some(ChannelMsg::Eof | ChannelMsg::Close) | None => is_whole = true,
            Some(_) => {}
        }
    }
    complaint.truncate(MAX_COMPLAINT_BYTES);
    match String::from_utf8_lossy(&complaint).trim_start_matches(char::is_control) {
        "" => Err(Error::Closed),
        text => Err(Error::Declined(text.into())),
    }
}
