//! The UTF-8 files that cookiecutter takes for binary, and so copies as they are.

const EXTENSIONS: &str = "3ds 7z aac accdb aif aiff alac ape arrow avi avif avro bin blend bmp bz2 \
    cab class com cr2 cr3 dae db dbf dll dmg dng doc docx dwf dwg dxb eot epub exe fbx fit fits \
    flac flv fw gba gif glb gz hdf5 heic heif ico img iso jar jfif jp2 jpeg jpg jxl lz lz4 lzma \
    m4a m4v mat mdb mid midi mkv mobi mov mp3 mp4 mpeg mpg msi n64 nds nef nes npy npz o odt ogg \
    ogv opus orf otf pages pak parquet pcap pcapng pdf png ppt pptx psd pyc pyo qcow2 rar raw rom \
    sav sfc shp shx smc so sqlite sqlite3 step stl stp tar tif tiff ttc ttf usdz vdi vhd vmdk \
    wasm wav webm webp wma wmv woff woff2 xcf xls xlsx xz z zip zst";
/// The first bytes of binary formats, where those are also text.
const SIGNATURES: [&str; 25] = [
    "!<arch>\n",
    "%PDF-1.",
    "070701",
    "8BPS",
    "ARROW1",
    "BM",
    "BZh",
    "GIF87a",
    "GIF89a",
    "ID3",
    "MThd",
    "MZ",
    "OTTO",
    "Obj\x01",
    "OggS",
    "PACK",
    "PAR1",
    "PK\x03\x04",
    "RIFF",
    "\x7fELF",
    "bplist",
    "dex\n",
    "fLaC",
    "wOF2",
    "wOFF",
];
/// cookiecutter looks at no more of a file than this.
const SAMPLE: usize = 512;

pub fn is_taken_for_binary(name: &str, text: &str) -> bool {
    let extension = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty());
    let extension = extension.map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();
    let sample = &text.as_bytes()[..text.len().min(SAMPLE)];
    let controls = sample.iter().filter(|byte| **byte < b' ' && !b"\t\n\r".contains(byte)).count();
    // Its classifier says so of a sample with very few control characters, or with very many.
    let has_telling_controls =
        controls > 0 && (controls * 160 < sample.len() || controls * 100 > sample.len() * 45);
    EXTENSIONS.split_whitespace().any(|known| known == extension)
        || SIGNATURES.iter().any(|signature| text.starts_with(signature))
        || (has_telling_controls && text.is_char_boundary(sample.len()))
}

/// Whether the classifier may go either way: the sample ends within a character, and is far from ASCII.
pub fn is_in_doubt(text: &str) -> bool {
    let printable = text.bytes().take(SAMPLE).filter(|byte| (b' '..=b'~').contains(byte)).count();
    text.len() > SAMPLE && !text.is_char_boundary(SAMPLE) && printable * 100 < SAMPLE * 76
}
