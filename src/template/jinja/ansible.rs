//! The filters that Copier takes from Ansible. Those that read the computer are left out.

use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::value::ValueKind;
use minijinja::{State, Value};

use super::helpers::draw_below;
use crate::template::python::arguments::{self, Argument, as_text, bind};
use crate::template::python::collection::{
    dict, generator, items, list, own_copy, pairs, set, tuple,
};
use crate::template::python::print::{text, type_name};
use crate::template::python::random::Random;
use crate::template::python::regex::{Flags, Regex};
use crate::template::python::time::Moment;
use crate::template::python::{
    Operation, Result, afford, invalid, is_space, json, unsupported, yaml_dump, yaml_load,
};

/// Blueprints have these too.
pub const REGEX_YAML_AND_DATES: &[(&str, Operation)] = &[
    ("regex_replace", |state, value, given| {
        let [pattern, replacement, case] = bind(given, ["pattern", "replacement", "ignorecase"])?;
        let flags = Flags { ignores_case: case.flag_or(false), ..Flags::default() };
        let regex = Regex::new(state, pattern.text_or("")?, flags)?;
        regex.replace(state, &text(value)?, replacement.text_or("")?).map(Value::from)
    }),
    ("regex_search", regex_search),
    ("regex_findall", regex_find_all),
    ("regex_escape", |_, value, given| {
        arguments::none(given)?;
        let is_special =
            |c: char| "()[]{}?*+-|^$\\.&~#".contains(c) || (c.is_ascii() && is_space(c));
        Ok(as_text(value)?
            .chars()
            .flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
            .into())
    }),
    ("to_yaml", |_, value, given| to_yaml(value, given, 2, None)),
    ("to_nice_yaml", |_, value, given| to_yaml(value, given, 4, Some(false))),
    ("from_yaml", |_, value, _| {
        value.as_str().map_or(Ok(value.clone()), |text| yaml_load::one(text).map_err(invalid))
    }),
    ("strftime", |state, value, given| {
        let [second] = bind(given, ["second"])?;
        let moment = match second.given() {
            Some(second) => {
                Moment::local(second.to_string().parse::<f64>().map_err(invalid)? as i64)?
            }
            None => Moment::now(state, "local")?,
        };
        // Only Python's dates have a fraction of a second; the C library leaves `%f` as it is.
        moment.format(&as_text(value)?.replace("%f", "%%f")).map(Value::from)
    }),
];

pub const FILTERS: &[(&str, Operation)] = &[
    ("to_json", |_, value, given| to_json(value, given, None)),
    ("to_nice_json", |_, value, given| to_json(value, given, Some(4))),
    ("from_json", |_, value, _| {
        Ok(own_copy(&serde_json::from_str(as_text(value)?).map_err(invalid)?))
    }),
    ("from_yaml_all", |_, value, _| {
        yaml_load::all("the YAML", as_text(value)?, None).map(generator).map_err(invalid)
    }),
    ("b64encode", |_, value, given| {
        arguments::none(given).and(text(value)).map(|text| BASE64_STANDARD.encode(text).into())
    }),
    ("b64decode", |_, value, given| {
        arguments::none(given)?;
        let bytes = BASE64_STANDARD.decode(text(value)?.replace(is_space, "")).map_err(invalid)?;
        String::from_utf8(bytes).map(Value::from).map_err(invalid)
    }),
    ("md5", |_, value, _| hash(value, "md5")),
    ("sha1", |_, value, _| hash(value, "sha1")),
    ("checksum", |_, value, _| hash(value, "sha1")),
    ("hash", |_, value, given| hash(value, bind(given, ["hashtype"])?[0].text_or("sha1")?)),
    ("to_uuid", |_, value, _| {
        const NAMESPACE: u128 = 0x20851c88_ac15_449f_9ee7_74829105da86;
        let digest =
            sha1_smol::Sha1::from([&NAMESPACE.to_be_bytes(), text(value)?.as_bytes()].concat())
                .digest()
                .bytes();
        Ok(uuid(u128::from_be_bytes(std::array::from_fn(|index| digest[index])), 5))
    }),
    ("basename", |_, value, _| Ok(text(value)?.rsplit('/').next().into())),
    ("dirname", |_, value, _| {
        let path = text(value)?;
        let head = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        Ok(Some(head.trim_end_matches('/')).filter(|bare| !bare.is_empty()).unwrap_or(head).into())
    }),
    ("splitext", |_, value, _| {
        let path = text(value)?;
        let name = path.rsplit('/').next().unwrap_or_default().trim_start_matches('.');
        let (stem, suffix) =
            path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot));
        Ok(tuple([stem, suffix]))
    }),
    ("quote", |_, value, _| {
        let word = text(value)?;
        let is_safe = !word.is_empty()
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
        Ok(if is_safe { word } else { format!("'{}'", word.replace('\'', r#"'"'"'"#)) }.into())
    }),
    ("bool", |_, value, _| {
        let is_yes =
            |text: &str| matches!(text.to_lowercase().as_str(), "yes" | "on" | "1" | "true");
        Ok(if value.is_none() {
            value.clone()
        } else {
            value.as_str().map_or(*value == Value::from(1), is_yes).into()
        })
    }),
    ("ternary", |_, value, given| {
        let [if_true, if_false, if_none] = bind(given, ["true_val", "false_val", "none_val"])?;
        let by_truth = if value.is_true() { if_true.value()? } else { if_false.value()? };
        Ok(if_none.given().filter(|_| value.is_none()).unwrap_or(by_truth).clone())
    }),
    ("mandatory", |_, value, given| match value.is_undefined() {
        true => Err(invalid(bind(given, ["msg"])?[0].text_or("a mandatory value is undefined")?)),
        false => Ok(value.clone()),
    }),
    ("type_debug", |_, value, _| Ok(type_name(value).into())),
    ("extract", |_, value, given| {
        let [container, more] = bind(given, ["container", "morekeys"])?;
        let more = more.given().map(|more| {
            if more.kind() == ValueKind::Seq { items(more) } else { Ok(vec![more.clone()]) }
        });
        more.transpose()?
            .iter()
            .flatten()
            .try_fold(container.value()?.get_item(value)?, |found, key| found.get_item(key))
    }),
    ("flatten", |state, value, given| {
        flatten(state, &items(value)?, bind(given, ["levels"])?[0].limit()?).map(list)
    }),
    ("combine", combine),
    ("ans_random", random),
    ("shuffle", |state, value, given| {
        let mut draw =
            drawer(state, bind(given, ["seed"])?[0].given().filter(|seed| seed.is_true()))?;
        let mut items = items(value)?;
        for last in (1..items.len()).rev() {
            items.swap(last, draw(last as u128 + 1)? as usize);
        }
        Ok(list(items))
    }),
];

fn regex(
    state: &State,
    pattern: &Argument,
    multiline: &Argument,
    case: &Argument,
) -> Result<Regex> {
    let flags = Flags {
        is_multiline: multiline.flag_or(false),
        ignores_case: case.flag_or(false),
        ..Flags::default()
    };
    Regex::new(state, pattern.text()?, flags)
}

/// The match, or with arguments such as `'\\1'` a list of those groups.
fn regex_search(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let groups = arguments::split(given)?.0.get(1..).unwrap_or_default();
    let others =
        [&given[..given.len().min(1)], given.get(1 + groups.len()..).unwrap_or_default()].concat();
    let [pattern, multiline, case] = bind(&others, ["regex", "multiline", "ignorecase"])?;
    let regex = regex(state, &pattern, &multiline, &case)?;
    let Some(found) = regex.find(state, as_text(value)?, 1)?.pop() else { return Ok(().into()) };
    let group = |group: &Value| {
        let name = as_text(group)?.trim_start_matches("\\g<").trim_matches(['\\', '>']);
        Ok(found.group(regex.group_number(name)?))
    };
    Ok(if groups.is_empty() {
        found.group(0).into()
    } else {
        list(groups.iter().map(group).collect::<Result<Vec<_>>>()?)
    })
}

fn regex_find_all(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let [pattern, multiline, case] = bind(given, ["regex", "multiline", "ignorecase"])?;
    let regex = regex(state, &pattern, &multiline, &case)?;
    let mut all = Vec::new();
    for found in regex.find(state, as_text(value)?, usize::MAX)? {
        let group = |number| found.group(number).unwrap_or_default();
        afford(state, (0..=regex.group_count()).map(|number| 32 + group(number).len()).sum())?;
        all.push(match regex.group_count() {
            count @ (0 | 1) => group(count).into(),
            count => tuple((1..=count).map(group)),
        });
    }
    Ok(list(all))
}

fn to_yaml(value: &Value, given: &[Value], usual_indent: i64, usual_flow: Option<bool>) -> Result {
    let names =
        ["indent", "width", "default_flow_style", "sort_keys", "explicit_start", "explicit_end"];
    let [indent, width, flow, sorts, start, end] = bind(given, names)?;
    let width = width.given().map_or(Ok(80.0), |width| f64::try_from(width.clone()))? as usize;
    let style = yaml_dump::Style {
        indent: indent.size_or(usual_indent)?,
        width,
        flow: flow.given().map(Value::is_true).or(usual_flow),
        sorts_keys: sorts.flag_or(true),
        marks_start: start.flag_or(false),
        marks_end: end.flag_or(false),
    };
    yaml_dump::dump(value, style).map(Value::from)
}

/// The nice kind has an indent, and sorts its keys.
fn to_json(value: &Value, given: &[Value], usual_indent: Option<i64>) -> Result {
    let [indent, sorts, ascii, separators] =
        bind(given, ["indent", "sort_keys", "ensure_ascii", "separators"])?;
    let is_nice = usual_indent.is_some();
    let separator = |pair: &Value, index| text(&pair.get_item_by_index(index)?);
    let separators: Option<Result<_>> =
        separators.given().map(|pair| Ok((separator(pair, 0)?, separator(pair, 1)?)));
    let style = json::Style {
        indent: json::Style::indent_of(&indent, usual_indent)?,
        sorts_keys: sorts.flag_or(is_nice),
        keeps_unicode: !ascii.flag_or(true),
        separators: separators.transpose()?.or(is_nice.then(|| (",".into(), ": ".into()))),
    };
    style.dump(value).map(Value::from)
}

fn hash(value: &Value, algorithm: &str) -> Result {
    let bytes = text(value)?.into_bytes();
    Ok(hex(&match algorithm.to_lowercase().as_str() {
        "md5" => md5::compute(bytes).to_vec(),
        "sha1" => sha1_smol::Sha1::from(bytes).digest().bytes().to_vec(),
        "sha256" => hmac_sha256::Hash::hash(&bytes).to_vec(),
        "sha384" => hmac_sha512::sha384::Hash::hash(bytes).to_vec(),
        "sha512" => hmac_sha512::Hash::hash(bytes).to_vec(),
        other => return Err(unsupported(format!("the hash `{other}`"))),
    })
    .into())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut out, byte| {
        let _ = write!(out, "{byte:02x}");
        out
    })
}

pub fn uuid(bits: u128, version: u128) -> Value {
    let marked = (bits & !(0xf << 76) & !(0b11 << 62)) | (version << 76) | (0b10 << 62);
    let digits = format!("{marked:032x}");
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-").into()
}

/// As in Ansible, a list ends at its first item that is, or is spelt as, nothing.
fn flatten(state: &State, all: &[Value], levels: usize) -> Result<Vec<Value>> {
    let mut flat = Vec::new();
    for item in all
        .iter()
        .take_while(|item| !item.is_none() && !matches!(item.as_str(), Some("None" | "null")))
    {
        state.consume_fuel(1)?;
        match item.kind() {
            ValueKind::Seq | ValueKind::Iterable if levels > 0 => {
                flat.extend(flatten(state, &items(item)?, levels - 1)?)
            }
            _ => flat.push(item.clone()),
        }
    }
    Ok(flat)
}

fn combine(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let more = arguments::split(given)?.0;
    let [is_recursive] = bind(&given[more.len()..], ["recursive"])?;
    let mut all =
        flatten(state, &[std::slice::from_ref(value), more].concat(), 1)?.into_iter().rev();
    let last = all.next().unwrap_or_else(|| dict(Vec::<(Value, Value)>::new()));
    all.try_fold(last, |over, under| merged(state, &under, &over, is_recursive.flag_or(false)))
}

fn merged(state: &State, under: &Value, over: &Value, is_recursive: bool) -> Result {
    let mut all = pairs(under)?;
    for (key, value) in pairs(over)? {
        afford(state, 64 + all.len())?;
        let earlier = under.get_item(&key)?;
        let goes_deeper =
            is_recursive && earlier.kind() == ValueKind::Map && value.kind() == ValueKind::Map;
        set(
            &mut all,
            key,
            if goes_deeper { merged(state, &earlier, &value, true)? } else { value },
        );
    }
    Ok(dict(all))
}

/// Draws numbers below a bound: Python's own for a seed, and otherwise the project's.
fn drawer<'a>(
    state: &'a State,
    seed: Option<&Value>,
) -> Result<Box<dyn FnMut(u128) -> Result<u128> + 'a>> {
    Ok(match seed.map(Random::seeded_by).transpose()? {
        Some(mut seeded) => Box::new(move |end| seeded.below(end)),
        None => Box::new(|end| draw_below(state, end)),
    })
}

fn random(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let [start, step, seed] = bind(given, ["start", "step", "seed"])?;
    let mut draw = drawer(state, seed.given())?;
    if !value.is_integer() {
        let items = items(value)?;
        return Ok(items[draw(items.len() as u128)? as usize].clone());
    }
    let (start, step) = (i128::from(start.integer_or(0)?), step.size_or(1)?.max(1) as u128);
    let span = i128::try_from(value.clone())?.saturating_sub(start).max(0) as u128;
    Ok((start + (draw(span.div_ceil(step))? * step) as i128).into())
}
