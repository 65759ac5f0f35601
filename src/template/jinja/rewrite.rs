//! Writes a Jinja template as a minijinja template that means the same, line for line.
//!
//! Where the two differ, the new one calls a helper from [`super::helpers`], whose names start
//! with `__`.

use super::Syntax;
use super::lexer::{self, Fault, Piece, Token};
use crate::template::python::methods;

use Token::{Group, Name, Sign};

/// No template that is text holds a NUL, so none of its text can be taken for a tag.
pub const PRINT: (&str, &str) = ("\0{", "}}");
pub const STATEMENT: (&str, &str) = ("\0%", "%}");
pub const COMMENT: (&str, &str) = ("\0#", "#}");
/// Starts the name of a template that is to see none of the answers.
pub const WITHOUT_CONTEXT: char = '\0';

/// The statements that mean the same to both, once their expressions are rewritten.
const SHARED_STATEMENTS: &str = "if elif else endif for endfor break continue with endwith \
    call endcall block endblock extends";

pub fn rewrite(source: &str, syntax: &Syntax) -> Result<String, Fault> {
    if let Some(at) = source.find('\0') {
        return Err(("groundplan does not support a NUL character in a template".into(), at));
    }
    let count_lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
    let mut out = String::with_capacity(source.len() + source.len() / 4);
    let (mut counted, mut lines_read, mut lines_written) = (0, 0usize, 0);
    let mut open_tags = Vec::new();
    for piece in lexer::pieces(source, syntax)? {
        let ((open, close), inside, start) = match piece {
            Piece::Text(text) => {
                lines_written += count_lines(text);
                match syntax.newline.as_str() {
                    "\n" => out.push_str(text),
                    newline => out.push_str(&text.replace('\n', newline)),
                }
                continue;
            }
            Piece::Print(tokens, start) | Piece::Statement(tokens, start)
                if let Some(feature) = unsupported_in(&tokens, &open_tags) =>
            {
                return Err((format!("groundplan does not support {feature}"), start));
            }
            Piece::Print(tokens, start) if tokens.is_empty() => {
                return Err(("this tag holds no expression".into(), start));
            }
            Piece::Print(tokens, start) => (PRINT, format!("({})", expressions(&tokens)), start),
            Piece::Statement(tokens, start) => {
                (STATEMENT, statement(&tokens, &mut open_tags).map_err(|why| (why, start))?, start)
            }
        };
        // The line ends that were stripped go inside the next tag, so that errors keep their lines.
        lines_read += count_lines(&source[counted..start]);
        let stripped = "\n".repeat(lines_read.saturating_sub(lines_written));
        (counted, lines_written) = (start, lines_read);
        out.extend([open, " ", &stripped, &inside, " ", close]);
    }
    Ok(out)
}

/// A tag whose end is yet to come.
#[derive(PartialEq)]
enum Open {
    If,
    For,
    /// The part of a loop after its `else`.
    ForElse,
    With,
    Macro(String),
}

/// The filters that yield a generator, which Python finds unequal to every list.
const GENERATORS: [&str; 7] =
    ["map", "select", "reject", "selectattr", "rejectattr", "unique", "items"];

/// What minijinja would render without complaint, but not as Jinja does.
fn unsupported_in(tokens: &[Token], open_tags: &[Open]) -> Option<&'static str> {
    let is_in_macro = open_tags.iter().any(|open| matches!(open, Open::Macro(_)));
    let has_locals = open_tags.iter().any(|open| matches!(open, Open::For | Open::With));
    if has_locals && matches!(tokens, [Name("block"), _]) {
        return Some("a `block` in a loop or a `with`, unless it is `scoped`");
    }
    tokens.iter().enumerate().find_map(|(at, token)| match token {
        Group(_, inside) => unsupported_in(inside, open_tags),
        Name("varargs" | "kwargs") if is_in_macro => Some("`varargs` and `kwargs` in a macro"),
        Sign("==" | "!=") => {
            let end = (at + 1..tokens.len()).find(|after| is_between_operands(tokens, *after));
            let sides = [&tokens[..at], &tokens[at + 1..end.unwrap_or(tokens.len())]];
            sides.into_iter().any(is_generator).then_some("comparing a generator; add `| list`")
        }
        _ => None,
    })
}

fn is_generator(operand: &[Token]) -> bool {
    matches!(operand, [.., Sign("|"), Name(filter)] | [.., Sign("|"), Name(filter), Group('(', _)]
        if GENERATORS.contains(filter))
}

/// Ends a statement and starts another.
const THEN: &str = "%}\0%";

fn statement(tokens: &[Token], open_tags: &mut Vec<Open>) -> Result<String, String> {
    let [Name(keyword), rest @ ..] = tokens else { return Err("this tag has no name".into()) };
    let rest = rest.strip_suffix(&[Sign(":")]).unwrap_or(rest);
    let closed = match *keyword {
        "endif" | "endfor" | "endwith" | "endmacro" => open_tags.pop(),
        _ => None,
    };
    open_tags.extend(match (*keyword, rest) {
        ("if", _) => Some(Open::If),
        ("for", _) => Some(Open::For),
        ("with", _) => Some(Open::With),
        ("macro", [Name(name), ..]) => Some(Open::Macro((*name).to_owned())),
        _ => None,
    });
    Ok(match (*keyword, rest) {
        ("set", _) => match split(rest, &Sign("=")) {
            Some((target, value)) => {
                format!("set {} = __own(({}))", as_written(target), expressions(value))
            }
            None => format!("set {} {THEN} with", expressions(rest)),
        },
        // What a block sets stays inside it.
        ("filter", _) => format!("filter {} {THEN} with", expressions(rest)),
        ("endset" | "endfilter", []) => format!("endwith {THEN} {keyword}"),
        ("else", []) if open_tags.pop_if(|open| *open == Open::For).is_some() => {
            open_tags.push(Open::ForElse);
            format!("else {THEN} with")
        }
        ("endfor", []) if closed == Some(Open::ForElse) => format!("endwith {THEN} endfor"),
        ("with", [_, ..]) => with(rest)?,
        ("macro", [Name(name), Group('(', parameters)]) => macro_start(name, parameters),
        ("endmacro", []) => match closed {
            Some(Open::Macro(name)) => format!("endmacro {THEN} set {name} = __macro({name})"),
            _ => "endmacro".into(),
        },
        ("do", _) => format!("set __done = ({})", expressions(rest)),
        ("for", [head @ .., Name("recursive")]) => format!("for {} recursive", expressions(head)),
        ("include", _) => include(rest),
        ("import" | "from", _) => {
            let word = if *keyword == "import" { "as" } else { "import" };
            let (name, names) = split(rest, &Name(word)).ok_or(format!("`{word}` is missing"))?;
            let (names, sees_context) = context_clause(names, false);
            format!("{keyword} {} {word} {}", template_name(name, sees_context), as_written(names))
        }
        ("now", _) => now(rest),
        ("yield", [Name(name), Name("from"), items @ ..]) => {
            format!("if __yield('{name}', {})", expressions(items))
        }
        ("endyield", []) => "endif".into(),
        ("autoescape", [Name("false" | "False")]) => "with".into(),
        ("endautoescape", []) => "endwith".into(),
        _ if SHARED_STATEMENTS.split_whitespace().any(|shared| shared == *keyword) => {
            format!("{keyword} {}", expressions(rest))
        }
        _ => return Err(format!("groundplan does not support the tag `{keyword}`")),
    })
}

fn split<'t, 'a>(
    tokens: &'t [Token<'a>],
    at: &Token,
) -> Option<(&'t [Token<'a>], &'t [Token<'a>])> {
    let index = tokens.iter().position(|token| token == at)?;
    Some((&tokens[..index], &tokens[index + 1..]))
}

/// Jinja works out every value before it binds the first name.
fn with(mut rest: &[Token]) -> Result<String, String> {
    let (mut targets, mut values) = (String::new(), String::new());
    while !rest.is_empty() {
        let (target, after) = split(rest, &Sign("=")).ok_or("`=` is missing")?;
        let (value, others) = split(after, &Sign(",")).unwrap_or((after, &[]));
        targets += &format!("({}), ", as_written(target));
        values += &format!("__own(({})), ", expressions(value));
        rest = others;
    }
    Ok(format!("with ({targets}) = ({values})"))
}

/// In Jinja a default may read earlier parameters, and an undefined argument does not bring it in.
fn macro_start(name: &str, parameters: &[Token]) -> String {
    let (mut signature, mut start) = (Vec::new(), String::new());
    for parameter in parameters.split(|token| *token == Sign(",")) {
        let Some((Name(own), rest)) = parameter.split_first() else { continue };
        if let [Sign("="), default @ ..] = rest {
            signature.push(format!("{own}=__left_out"));
            let default = expressions(default);
            start += &format!(
                "{THEN} set {own} = ({default}) if {own} is sameas __left_out else {own} "
            );
        } else {
            signature.push((*own).to_owned());
        }
        start += &format!("{THEN} set {own} = __hidden if {own} is sameas __undefined else {own} ");
    }
    format!("macro {name}({}) {start}", signature.join(", "))
}

fn context_clause<'t, 'a>(tokens: &'t [Token<'a>], by_default: bool) -> (&'t [Token<'a>], bool) {
    match tokens {
        [rest @ .., Name(word @ ("with" | "without")), Name("context")] => (rest, *word == "with"),
        _ => (tokens, by_default),
    }
}

fn template_name(name: &[Token], sees_context: bool) -> String {
    let mark =
        if sees_context { String::new() } else { literal(&WITHOUT_CONTEXT.to_string()) + " ~ " };
    format!("{mark}({})", expressions(name))
}

/// `with` keeps what the included template sets from reaching the one that includes it.
fn include(tokens: &[Token]) -> String {
    let (tokens, sees_context) = context_clause(tokens, true);
    let (name, option) = match tokens.strip_suffix(&[Name("ignore"), Name("missing")]) {
        Some(name) => (name, "ignore missing"),
        None => (tokens, ""),
    };
    format!("with {THEN} include {} {option} {THEN} endwith", template_name(name, sees_context))
}

/// `now ZONE [+ OFFSET] [, FORMAT]`
fn now(tokens: &[Token]) -> String {
    let (when, format) = split(tokens, &Sign(",")).unwrap_or((tokens, &[Name("none")]));
    let shift = |sign| split(when, &Sign(sign)).map(|(zone, offset)| (zone, sign, offset));
    let (zone, sign, offset) = shift("+").or(shift("-")).unwrap_or((when, "+", &[Name("none")]));
    let [zone, format, offset] = [zone, format, offset].map(expressions);
    let call = format!("__now({zone}, {format}, 0 {sign} 1, {offset})");
    format!("with {}{} {call} {}{} endwith", STATEMENT.1, PRINT.0, PRINT.1, STATEMENT.0)
}

fn as_written(tokens: &[Token]) -> String {
    tokens.iter().map(single).collect::<Vec<_>>().join(" ")
}

fn single(token: &Token) -> String {
    match token {
        Name(text) | Token::Number(text) | Sign(text) => (*text).to_owned(),
        Token::Text(text) => literal(text),
        Group('[', inside) => format!("[{}]", expressions(inside)),
        Group(_, inside) => format!("({})", expressions(inside)),
    }
}

fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Expressions with the keywords, commas and comparisons between them.
fn expressions(tokens: &[Token]) -> String {
    let (mut parts, mut start) = (Vec::new(), 0);
    for at in (0..tokens.len()).filter(|at| is_between_operands(tokens, *at)) {
        parts.extend([sum(&tokens[start..at]), single(&tokens[at])]);
        start = at + 1;
    }
    parts.push(sum(&tokens[start..]));
    parts.join(" ")
}

fn is_between_operands(tokens: &[Token], at: usize) -> bool {
    matches!(tokens[at], Sign("," | ":" | "=" | "==" | "!=" | "<" | ">" | "<=" | ">="))
        || is_keyword(tokens, at)
}

/// `a + b` makes a new list, and escapes text that it adds to HTML.
fn sum(tokens: &[Token]) -> String {
    let is_operator =
        |at: &usize| matches!(tokens[*at], Sign("+" | "-")) && ends_operand(tokens, at - 1);
    let ends: Vec<usize> = (1..tokens.len()).filter(is_operator).chain([tokens.len()]).collect();
    let first = concatenation(&tokens[..ends[0]]);
    let mut terms = ends
        .windows(2)
        .map(|pair| (&tokens[pair[0]], concatenation(&tokens[pair[0] + 1..pair[1]])))
        .peekable();
    if terms.peek().is_none() {
        return first;
    }
    let step = |(sign, term)| {
        if sign == &Sign("+") { format!("|__add({term})") } else { format!("|__subtract({term})") }
    };
    format!("({first}){}", terms.map(step).collect::<String>())
}

/// These words are names after `.` and `|`, and part of a test after `is`.
fn is_keyword(tokens: &[Token], at: usize) -> bool {
    matches!(tokens[at], Name("and" | "or" | "not" | "in" | "if" | "else"))
        && !matches!(
            tokens[..at],
            [.., Sign("." | "|") | Name("is")] | [.., Name("is"), Name("not")]
        )
}

fn ends_operand(tokens: &[Token], at: usize) -> bool {
    let names_test = matches!(tokens[..at], [.., Name("is")] | [.., Name("is"), Name("not")]);
    !matches!(tokens[at], Sign(_)) && !is_keyword(tokens, at) && !names_test
}

/// `a ~ b` prints its sides as Python would.
fn concatenation(tokens: &[Token]) -> String {
    if !tokens.contains(&Sign("~")) {
        return product(tokens);
    }
    let side = |side: &[Token]| match side {
        [Token::Text(text)] => literal(text),
        _ => format!("({})|string", product(side)),
    };
    tokens.split(|token| *token == Sign("~")).map(side).collect::<Vec<_>>().join(" ~ ")
}

/// `a % b` also formats text.
fn product(tokens: &[Token]) -> String {
    let mut factors = tokens.split(|token| *token == Sign("%"));
    let first = operands(factors.next().unwrap_or_default());
    factors.fold(first, |left, rest| {
        let end = rest.iter().position(|token| matches!(token, Sign("*" | "/" | "//")));
        let (right, after) = rest.split_at(end.unwrap_or(rest.len()));
        format!("({left})|__modulo({}) {}", operands(right), operands(after))
    })
}

fn operands(tokens: &[Token]) -> String {
    let rewritten = |(at, token): (usize, &Token)| {
        let is_called = matches!(tokens.get(at + 1), Some(Group('(', _)));
        match (&tokens[..at], token) {
            (_, Group('[', items)) if at == 0 || !ends_operand(tokens, at - 1) => {
                format!("__list({})", expressions(items))
            }
            (_, Group('{', entries)) => {
                let parts = entries.split(|token| *token == Sign(":")).map(expressions);
                format!("__dict({})", parts.collect::<Vec<_>>().join(","))
            }
            ([Name("dict")] | [.., Sign("."), Name("update")], Group('(', arguments)) => {
                in_order(arguments)
            }
            // Sparing `cookiecutter.title` keeps its name in errors and in `lint`.
            ([.., owner, Sign(".")], Name(name))
                if !is_called
                    && !matches!(owner, Name("cookiecutter" | "loop"))
                    && methods::names().any(|method| method == *name) =>
            {
                format!("__attribute('{name}')")
            }
            _ => single(token),
        }
    };
    tokens.iter().enumerate().map(rewritten).collect::<Vec<_>>().join(" ")
}

/// minijinja sorts keyword arguments, so those that become keys are passed by position.
fn in_order(arguments: &[Token]) -> String {
    let argument = |tokens: &[Token]| match tokens {
        [Name(name), Sign("="), value @ ..] => {
            format!("{}, {}", literal(&format!("{}{name}", methods::IN_ORDER)), expressions(value))
        }
        [Sign("**"), mapping @ ..] => expressions(mapping),
        _ => expressions(tokens),
    };
    let arguments: Vec<String> =
        arguments.split(|token| *token == Sign(",")).map(argument).collect();
    format!("({})", arguments.join(","))
}
