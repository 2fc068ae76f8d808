//! The `cp` functions that `salt-cp` calls to write its files.

use std::io::Read;
use std::path::Path;

use brine_host::Access;
use brine_runtime::prelude::*;
use brine_text::{base64, path};
use flate2::read::MultiGzDecoder;

/// What one compressed chunk may grow to.
const MAX_CHUNK: u64 = 256 << 20;

/// Writes what `salt-cp` sends: `files` maps paths to contents, and `dest` is a file or a folder.
///
///     salt-cp '*' motd /etc/motd
#[function]
pub fn recv(context: &Context, files: Dict, dest: &str) -> Result<Value> {
    let (written, is_folder) = (Dict::new(), |path: &str| Path::new(path).is_dir());
    for (source, data) in files.pairs() {
        let source = source.to_str();
        let target = match path::basename(&source) {
            name if is_folder(dest) => path::join(dest, name),
            name if name == path::basename(dest) || is_folder(path::dirname(dest)) => dest.into(),
            _ => return Ok("Destination unavailable".into()),
        };
        let outcome = match &data {
            Value::Bytes(bytes) => context.writer().replace_file(&target, bytes, Access::KEEP),
            text => context.writer().replace_file(&target, &*text.to_str(), Access::KEEP),
        };
        written.insert(target, outcome.inspect_err(|error| log::error!("{error}")).is_ok());
    }
    Ok(written.into())
}

/// Writes or appends one chunk that `salt-cp --chunked` sends, in base64 and perhaps gzipped.
/// With no chunk, `dest` is a folder to make.
///
///     salt-cp --chunked '*' release.tar /srv/
#[function]
pub fn recv_chunked(
    context: &Context,
    dest: &str,
    chunk: Value,
    #[default(false)] append: bool,
    #[default(true)] compressed: bool,
    mode: Option<u32>,
) -> Result<Value> {
    let writer = context.writer();
    let written = match &chunk {
        Value::None if Path::new(dest).is_file() => return Ok("Path exists and is a file".into()),
        Value::None => writer.create_directory(dest, Access::KEEP),
        _ => {
            let bytes = decode(&chunk, compressed)?;
            let folder = Path::new(dest).parent().filter(|folder| *folder != "");
            let made = folder.map_or(Ok(()), |folder| writer.create_directory(folder, Access::KEEP));
            made.and_then(|()| match append {
                true => writer.append(dest, &bytes),
                false => writer.replace_file(dest, bytes, mode.map_or(Access::KEEP, Access::mode)),
            })
        }
    };
    let failure = written.err().inspect(|_| context.set_retcode(1));
    Ok(failure.map_or(true.into(), |error| error.message().into()))
}

fn decode(chunk: &Value, is_compressed: bool) -> Result<Vec<u8>> {
    let bytes = match chunk {
        Value::Bytes(encoded) => base64::decode(encoded)?,
        text => base64::decode(&*text.to_str())?,
    };
    if !is_compressed || bytes.is_empty() {
        return Ok(bytes);
    }
    let mut plain = Vec::new();
    let read = MultiGzDecoder::new(bytes.as_slice()).take(MAX_CHUNK + 1).read_to_end(&mut plain);
    if read.map_err(|cause| Error::io("decompress the chunk", cause))? as u64 > MAX_CHUNK {
        bail!(Limit, "The chunk holds more than {} MiB", MAX_CHUNK >> 20);
    }
    Ok(plain)
}
