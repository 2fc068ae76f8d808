//! Files on their way to a device.

use brine_host::open_regular;
use brine_modules_file::content::Content;
use brine_modules_file::source::{Location, Source, template};
use brine_netconf::Upload;
use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_text::path;

use crate::client::Client;
use crate::fault::Attempt;

pub struct File {
    source: Source,
    content: Content,
}

impl File {
    /// A file of the file server's, or of the machine that hosts the proxy.
    pub fn find(view: &View, url: &str) -> Result<Option<Self>> {
        let source = Source::in_environment(view, url, None)?;
        Ok(source.content(view)?.map(|content| Self { source, content }))
    }

    pub fn name(&self) -> &str {
        match &self.source.location {
            Location::Served { path, .. } => path::basename(path),
            _ => path::basename(&self.source.url),
        }
    }

    /// Runs it through Jinja, unless it is binary.
    pub fn rendered(self, view: &View, variables: Dict) -> Result<Self> {
        if self.content.is_binary()? {
            return Ok(self);
        }
        let content = template::rendered(view, "jinja", &self.source, self.content, variables)?;
        Ok(Self { content, ..self })
    }

    pub fn text(&self) -> Result<String> {
        match str::from_utf8(&self.content.bytes()?) {
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
            Err(cause) => bail!(Execution, "{} is not UTF-8 text: {cause}", self.source.redacted()),
        }
    }

    pub fn checksum(&self, algorithm: Algorithm) -> Result<String> {
        self.content.hash(algorithm)
    }

    pub fn send(&self, client: &mut Client, destination: &str) -> Attempt<()> {
        let name = self.name();
        if let Content::Bytes(bytes) = &self.content {
            return client.upload(Upload {
                contents: &mut &bytes[..],
                length: bytes.len() as u64,
                name,
                destination,
            });
        }
        let (mut file, metadata) = open_regular(self.content.path()?)?;
        client.upload(Upload { contents: &mut file, length: metadata.len(), name, destination })
    }
}
