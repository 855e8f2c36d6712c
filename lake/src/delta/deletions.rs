//! Deletion vectors: the rows of a file that are no longer in the table.

use roaring::RoaringTreemap;

use super::actions::{Add, DeletionVector};
use crate::error::At;
use crate::store::Place;
use crate::{Error, Result};

/// Starts a bitmap in the portable 64-bit Roaring format.
const MAGIC: [u8; 4] = 1_681_511_377u32.to_le_bytes();
/// A UUID in Z85.
const UUID_CHARS: usize = 20;

pub fn read(table: &Place, add: &Add) -> Result<RoaringTreemap> {
    let Some(vector) = &add.deletion_vector else { return Ok(RoaringTreemap::new()) };
    let bytes = match file_of(table, vector)? {
        None => z85::decode(&vector.path_or_inline_dv).ok(),
        Some(file) => {
            // The bitmap lies between its length and its checksum.
            let start = vector.offset.unwrap_or(1) + 4;
            let framed = file.read_range(start..start + u64::from(vector.size_in_bytes) + 4)?;
            let parts = framed.split_last_chunk::<4>();
            let sound =
                parts.filter(|(bitmap, sum)| crc32fast::hash(bitmap).to_be_bytes() == **sum);
            sound.map(|(bitmap, _)| bitmap.to_vec())
        }
    };
    let bitmap = bytes.as_deref().and_then(|bytes| bytes.strip_prefix(&MAGIC));
    let rows = bitmap.and_then(|bitmap| RoaringTreemap::deserialize_from(bitmap).ok());
    rows.filter(|rows| rows.len() == vector.cardinality)
        .ok_or_else(|| Error::at(&add.path, "its deletion vector is damaged"))
}

/// `None` for a vector that is held in the log itself.
pub fn file_of(table: &Place, vector: &DeletionVector) -> Result<Option<Place>> {
    let text = &vector.path_or_inline_dv;
    match (vector.storage_type.as_str(), text.split_at_checked(text.len().wrapping_sub(UUID_CHARS)))
    {
        ("i", _) => Ok(None),
        ("p", _) => table.resolve(text).map(Some),
        ("u", Some((folder, id))) => {
            let id = uuid::Uuid::from_slice(&z85::decode(id).at(text)?).at(text)?;
            let separator = if folder.is_empty() { "" } else { "/" };
            table.join(&format!("{folder}{separator}deletion_vector_{id}.bin")).map(Some)
        }
        _ => Err(Error::at(text, "this is no known kind of deletion vector")),
    }
}
