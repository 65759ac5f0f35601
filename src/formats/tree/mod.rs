//! Files in memory, and their one-file text form.

pub mod archive;
mod path;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::Path;

pub use path::{RECORD_FOLDER, TreePath, check_portable};

use crate::support::text;

pub type Tree = BTreeMap<TreePath, File>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub content: Content,
    pub executable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Text(Cow<'static, str>),
    Binary(Cow<'static, [u8]>),
    /// All that the record keeps of a binary file.
    Hash(u128),
    Link(String),
}

impl Content {
    /// Text is UTF-8 without NUL, which is also what git will diff and merge.
    pub fn from_bytes(bytes: Cow<'static, [u8]>) -> Self {
        if memchr::memchr(0, &bytes).is_some() {
            return Self::Binary(bytes);
        }
        match bytes {
            Cow::Borrowed(slice) => {
                str::from_utf8(slice).map_or(Self::Binary(bytes), |text| Self::Text(text.into()))
            }
            Cow::Owned(vector) => match String::from_utf8(vector) {
                Ok(text) => Self::Text(text.into()),
                Err(error) => Self::Binary(error.into_bytes().into()),
            },
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A file's bytes or a link's target. A hash has none.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
            Self::Link(target) => target.as_bytes(),
            Self::Hash(_) => &[],
        }
    }

    pub fn hash(&self) -> u128 {
        match self {
            Self::Hash(hash) => *hash,
            other => xxhash_rust::xxh3::xxh3_128(other.bytes()),
        }
    }

    /// Text as it is, and of anything else the hash.
    pub fn as_recorded(&self) -> Self {
        if self.text().is_some() { self.clone() } else { Self::Hash(self.hash()) }
    }

    /// Equality that sees through hashes, line ends and byte order marks.
    pub fn same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(one), Self::Text(other)) => text::same_but_for_style(one, other),
            (Self::Hash(_), Self::Binary(_) | Self::Link(_))
            | (Self::Binary(_) | Self::Link(_), Self::Hash(_)) => self.hash() == other.hash(),
            _ => self == other,
        }
    }
}

impl File {
    pub fn plain(text: impl Into<Cow<'static, str>>) -> Self {
        Self { content: Content::Text(text.into()), executable: false }
    }

    /// For files from a place that keeps no run bit, where `#!/` stands in for it.
    pub fn without_mode(bytes: Cow<'static, [u8]>) -> Self {
        Self { executable: bytes.starts_with(b"#!/"), content: Content::from_bytes(bytes) }
    }

    pub fn text(&self) -> Option<&str> {
        self.content.text()
    }

    /// Whether this recorded file is exactly the newly rendered one.
    pub fn is_render(&self, new: &Self) -> bool {
        match self.content {
            Content::Hash(_) => {
                self.executable == new.executable && self.content.same_as(&new.content)
            }
            _ => self == new,
        }
    }

    /// Reads a file or a link. `metadata` must not have followed the link.
    pub fn read(path: &Path, metadata: &Metadata) -> io::Result<Self> {
        if metadata.is_symlink() {
            let target = fs::read_link(path)?.to_string_lossy().replace('\\', "/");
            return Ok(Self { content: Content::Link(target), executable: false });
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        // `take` spares the second look at the size that a plain file's `read_to_end` has.
        io::Read::read_to_end(&mut io::Read::take(fs::File::open(path)?, u64::MAX), &mut bytes)?;
        let file = Self::without_mode(bytes.into());
        #[cfg(unix)]
        let file = {
            use std::os::unix::fs::PermissionsExt;
            Self { executable: metadata.permissions().mode() & 0o100 != 0, ..file }
        };
        Ok(file)
    }
}
