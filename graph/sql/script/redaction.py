"""Blanks credentials in SQL and in messages, keeping lines where they are and SQL parseable.

A change to what is blanked needs a migration that adds a `PendingRedaction`. Otherwise the next ingest of
unchanged SQL differs from what is stored, and is blamed as an edit.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from graph.sql.script.vendor_tokens import vendor_tokens

BLANK = "redacted"

# A quote that is never closed, as in a message cut short, runs to the end of its line.
_QUOTED = (
    r"""(?:''[^'\s,)]++''|[NE]?'(?>[^'\\]++|\\'(?![\s,;)]|\Z)|\\|'')*+'|"[^"\n]*+"|\$\$[^\n]{0,400}?\$\$"""
    r"""|['"][^\n]*+)"""
)
_STRING = re.compile(_QUOTED)
_DELIMITED = re.compile(r"""([NE]?(?:''(?=[^'].*''\Z)|['"]|\$\$))(.*?)((?<=.)''|['"]|\$\$|)\Z""", re.S | re.I)
_SECRET_WORDS = (
    r"password|passwd|pwd|passphrase|secret[_.-]?(?:access[_.-]?)?key|(?:client|api|app|oauth)[_.-]?secret"
    r"|access[_.-]?key(?:[_.-]?id)?|aws_key_id|(?:aws|sas|session|refresh|bearer|auth)[_.-]?token"
    r"|(?:account|private|master|master_symmetric|api)[_.-]?key|secret_string|credentials?|connection_string"
)
_WORD_END = r"password|passwd|pwd|passphrase|pass|pw|secret|key|id|token|string|credentials?"
"""What each of `_SECRET_WORDS` and `_ANY_SECRET` ends with."""
_SECRET_HINTS = (
    "pass pwd secret credential connection_string _token -token .token stoken ntoken htoken rtoken aws_key "
    + " ".join(
        kind + joint + "key"
        for kind in ("access", "account", "private", "master", "symmetric", "api")
        for joint in ("", *"_.-")
    )
)
_IN_A_CONDITION = re.compile(
    r"(?:\b(?:where|and|or|on|when|not|having|select|if|iff|then|else)[\s(]+(?:\w+\.)*|\w\.)\Z", re.I
)
_ORDINARY_VALUE = re.compile(
    r"(?:[A-Za-z][a-z]*+|[A-Z]++)"
    r"(?>[ _./-](?:[A-Z]++|[A-Za-z][a-z]*+|\d{1,4}+)\b|[_ ]?[A-Za-z][a-z]++|_[A-Z]++)*+"
    r"|[\d.,:%TZ +-]++|[$%{<*/].*|[^\W\x00-\x7f]++"
)
_RESERVED_VALUE = re.compile(
    r"(?:null|none|true|false|yes|no|\d{1,3}|\*+|<.*>|\$\{.*|\{\{.*|%s|\$[A-Z_]+)?", re.I
)
_CRYPTO_TOKEN = re.compile(r"0x[0-9a-fA-F]{40}|[A-Za-z.]{1,10}")
_FORMAT = re.compile(
    r"'(?:CSV|TSV|TabSep|Parquet|JSON|ORC|Avro|Arrow|Native|Values|RowBinary|Line|Raw|auto|gzip)\w*'"
)
_ARGUMENT = re.compile(rf"\s*+({_QUOTED}|[^,()'\"]*+(?:\([^()]*+\))?)\s*+(,?)")
# Not a secret, but a pattern that looks for one, or the place where dynamic SQL pastes one in.
_STANDS_FOR_A_VALUE = re.compile(r"%\Z|\(?(?:\[\^|\\+[wdS][+*{]|\.[*+])|'{3}\s*+(?:\|\||\+)")
_STATEMENT_WORD = re.compile(r"\b(select|from|join|update|options|\w*properties|create|alter)\b|;", re.I)
_PASSWORD_ARGUMENT = {"mysql": 4, "postgresql": 4, "mongodb": 4, "redis": 2}


def redact(text: str) -> str:
    """For SQL, other code and names. A column is left alone, whatever it is called.

    >>> redact("create user etl password 'hunter2'")
    "create user etl password 'redacted'"
    """
    return _redact(text, _CODE_RULES)


def redact_message(text: str) -> str:
    """For errors, descriptions and notes, where a value needs no quotes.

    >>> redact_message("login failed: DB_PASSWORD=hunter2")
    'login failed: DB_PASSWORD=redacted'
    """
    return _redact(text, _MESSAGE_RULES)


def _redact(text: str, rules: "tuple[_Rule, ...]") -> str:
    lowered = text.lower()
    if stems := [stem for stem in _HINTS_BY_STEM if stem in lowered]:
        present = {hint for stem in stems for hint in _HINTS_BY_STEM[stem] if hint in lowered}
        for rule in rules:
            if not rule.hints.isdisjoint(present) and rule.may_match(text, lowered):
                text, count = rule.pattern.subn(rule.replace, text)
                lowered = text.lower() if count else lowered
    for token in vendor_tokens(text):
        text = text.replace(token, BLANK)
    return text


def _looks_made_up(value: str) -> bool:
    """Unlike a word, a name, a path, a date or a count."""
    value = value.strip("'\"").rstrip(".:!?")
    return len(value) >= 6 and not _ORDINARY_VALUE.fullmatch(value)


def _blanked(value: str) -> str:
    quoted = _DELIMITED.match(value)
    opening, inside, closing = quoted.groups() if quoted else ("", value, "")
    if not inside.strip("'"):
        return value
    return opening + BLANK + "\n" * inside.count("\n") + closing


def _value(match: re.Match[str]) -> str:
    if _STANDS_FOR_A_VALUE.match(match["value"]):
        return match[0]
    start, end = (at - match.start() for at in match.span("value"))
    return match[0][:start] + _blanked(match["value"]) + match[0][end:]


def _value_of_option(match: re.Match[str]) -> str:
    """`password = 'x'` is an option, unless it is a condition on a column."""
    before = match.string[max(match.start() - 80, 0) : match.start()]
    name = re.search(r"[\w@]*\Z", before)
    in_a_condition = _IN_A_CONDITION.search(before, 0, name.start() if name else 80)
    return match[0] if in_a_condition or _is_quoted_name(match) else _value(match)


def _is_quoted_name(match: re.Match[str]) -> bool:
    """Double quotes make a string in options, but a name in `api_key "Key"` and `set pwd = "s"."pwd"`."""
    value = match["value"]
    if not re.fullmatch(r'"[^\W\d][\w ]*"', value):
        return False
    if match.string.startswith(".", match.end()) and match.string[match.end() + 1 :][:1].strip():
        return True
    before = match.string[max(match.start() - 4000, 0) : match.start()]
    last = [each.lower() for each in _STATEMENT_WORD.findall(before)][-1:]
    if "=" in match[0] or ":" in match[0]:
        in_a_query = last == ["update"] and bool(re.search(r"(?:\bset\s|,)\s*+[\w.]*+\Z", before, re.I))
    else:
        in_a_query = last in (["select"], ["from"], ["join"])
    return in_a_query and ("_" in value or not _looks_made_up(value))


def _made_up_value(match: re.Match[str]) -> str:
    return _value(match) if _looks_made_up(match["value"]) else match[0]


def _made_up_pair(match: re.Match[str]) -> str:
    """In a list of columns, `'password', 'address_line1'` is no pair."""
    return match[0] if re.fullmatch(r"[a-z_]++\d{0,2}(?:_\w++)?", match["value"]) else _made_up_value(match)


def _made_up_option(match: re.Match[str]) -> str:
    """A crypto token's symbol or address is no credential."""
    value = match["value"].strip("'\"")
    made_up = _looks_made_up(value) and not _CRYPTO_TOKEN.fullmatch(value)
    return _value_of_option(match) if made_up else match[0]


def _value_in_message(match: re.Match[str]) -> str:
    """`password=x` is a setting. `password: must be set` and `Unexpected token: FROM` are sentences."""
    value, name = match["value"], match["name"].lower()
    if _RESERVED_VALUE.fullmatch(value.strip("'\"")):
        return match[0]
    is_setting = match["sign"] == "=" and name not in ("key", "auth", "signature", "pass")
    ends_there = not _NEXT_WORD.match(match.string, match.end())
    is_password = bool(_PASSWORD.fullmatch(name)) and (ends_there or value[0] in "'\"")
    is_variable = match["name"] == "KEY" and match.string.endswith("_", 0, match.start())
    if name == "key" and not (is_variable or _looks_like_a_key(value)):
        return match[0]
    return _value(match) if is_setting or is_password or _looks_made_up(value) else match[0]


def _looks_like_a_key(value: str) -> bool:
    """Most keys in a data pipeline are the keys of rows."""
    return len(value) >= 24 and all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d"))


def _key_value(match: re.Match[str]) -> str:
    return _value(match) if _looks_like_a_key(match["value"]) else match[0]


def _comment(match: re.Match[str]) -> str:
    """Nothing in a comment is a column, so it is read as a message."""
    opening, closing = match["line"] or match["block"], match["end"] or ""
    if not opening or (match["block"] and not closing):
        return match[0]
    return opening + _comment_text(match[0][len(opening) :].removesuffix(closing)) + closing


@lru_cache(maxsize=1024)
def _comment_text(text: str) -> str:
    """A macro's comments are in every model that calls it."""
    return redact_message(text)


def _description(match: re.Match[str]) -> str:
    return match[0].removesuffix(match["value"]) + redact_message(match["value"])


def _every_string(match: re.Match[str]) -> str:
    return _STRING.sub(lambda string: _blanked(string[0]), match[0])


def _secret_statement(match: re.Match[str]) -> str:
    return _GENERIC_OPTION.sub(_value, match[0])


def _arguments(match: re.Match[str]) -> str:
    """ClickHouse's table functions and engines take credentials by position."""
    function, text = match[1].lower(), match[0]
    found: list[re.Match[str]] = []
    at = text.index("(") + 1
    while len(found) < 8 and (argument := _ARGUMENT.match(text, at)):
        found.append(argument)
        at = argument.end()
        if not argument[2]:
            break
    if function.startswith(("remote", "materialized")) or (
        function in ("mysql", "postgresql") and len(found) == 4
    ):
        last = max((index for index, each in enumerate(found) if each[1].startswith("'")), default=0)
        secret = found[max(last, 3) : last + 1]
    elif function in _PASSWORD_ARGUMENT:
        secret = found[_PASSWORD_ARGUMENT[function] :][:1]
    else:
        after_url = found[3 if function.startswith("azure") else 1 :][function.endswith("cluster") :]
        formats = (index for index, each in enumerate(after_url) if _FORMAT.match(each[1]))
        secret = after_url[: min(next(formats, 3), 3)]
    for argument in reversed(secret):
        if argument[1].startswith("'"):
            text = text[: argument.start(1)] + _blanked(argument[1]) + text[argument.end(1) :]
    return text


class _Rule:
    """Tried only on a text with one of the hints and one of the signs, which are quick to look for.

    `part` is a pattern, in lower case, for a part of whatever it blanks. A hint such as `token` can be in
    every model of a project, and a search that minds case and starts with a literal is far quicker.
    """

    def __init__(
        self,
        hints: str,
        *source: str,
        signs: str = "",
        part: str = "",
        replace: Callable[[re.Match[str]], str] = _value,
    ) -> None:
        self.signs = signs.split() or [""]
        self.part = re.compile(part)
        self.hints = frozenset(hints.split())
        self.pattern = re.compile("".join(source), re.I)
        self.replace = replace

    def may_match(self, text: str, lowered: str) -> bool:
        return any(sign in text for sign in self.signs) and bool(self.part.search(lowered))


_VALUE = f"(?P<value>{_QUOTED})"
_GENERIC_OPTION = re.compile(rf"\b(?:secret|token|key_id|key|identity)\s*+=?\s*+{_VALUE}", re.I)
_NEXT_WORD = re.compile(r"[ ]++[^\W_]++(?![=:\w])")
_PASSWORD = re.compile(rf"{_SECRET_WORDS}|[_.-]pass|[_.-]pw", re.I)
_ANY_SECRET = rf"{_SECRET_WORDS}|secret|token|[_.-]pass|[_.-]pw"
_ANY_HINT = _SECRET_HINTS + " token _pw"
# Between a command's arguments: a space, or `', '` where Python prints them as a list.
_GAP = r"""(?>[ ]++|['"],[ ]?['"])"""
_ARGUMENT_VALUE = r"""(?P<value>"[^"\n]*+"|'[^'\s,\]][^'\n]*+'|[^\s'"]++)"""
_SHARED_RULES = (
    # CREDENTIALS = (AWS_KEY_ID = '...')
    _Rule(
        "credential encryption",
        r"""\b(?:credentials?|encryption)\s*+=?\s*+\((?=\s*+['"]?[\w.-]++['"]?\s*+=)""",
        rf"(?>{_QUOTED}|[^()'\"]++)*+",
        replace=_every_string,
    ),
    # CREATE SECRET s (TOKEN '...'): words that elsewhere are ordinary columns.
    _Rule(
        "secret credential connection server integration",
        r"\b(?:create|alter)\s[\w\s]{0,40}?\b(?:secret|credential|connection|server|integration)\s",
        rf"(?>{_QUOTED}|(?!\ngo\b)[^;'\"])*+",
        replace=_secret_statement,
    ),
    _Rule(
        "identified",
        r"\bidentified\s++(?:with\s++\S{1,80}+\s++(?:by|as)|by)\s++(?:(?:values|password)\s++)?",
        _VALUE,
    ),
    _Rule(
        "identified",
        r"\b(?:user|role|to|exists)\s++\S{1,200}+\s++identified\s++by\s++(?!(?:values|password|random)\s++['p])",
        r"(?P<value>[^\s;'\"]++)",
    ),
    # PASSWORD '...' and PASSWORD = '...', but not where the quote closes a string: 'password=' || x
    _Rule(
        _SECRET_HINTS,
        rf"(?:{_SECRET_WORDS})(?:\s++for\s++\S{{1,200}}+)?",
        r"(?:\s*+(?:=>|:?=)\s*+(?:password\s*+\()?|[ \t]++(?=[NE]?'|\$\$|\"[^\s\"]++\"))",
        r"""(?!['"](?:\s*+(?:\|\||\+)|[,);]|\s))""",
        _VALUE,
        part=rf"""(?:{_WORD_END})(?:\s++for\s|[\s=>:]++(?:password|[ne]?['"$]))""",
        replace=_value_of_option,
    ),
    # 'password' = '...' and "password": "..."
    _Rule(
        _SECRET_HINTS,
        rf"""(['"`])[\w.-]{{0,80}}?(?:{_SECRET_WORDS}|\.secret|\.token)(?:\.[\w.-]{{1,120}}+)?\1""",
        rf"(?:\s*+[=:]\s*+|[ \t]++(?=\1)){_VALUE}",
        part=rf"""(?:{_WORD_END})(?:\.[\w.-]{{1,120}}+)?['"`]\s*+[=:'"`]""",
        replace=_value_of_option,
    ),
    # SET fs.s3a.secret.key = ...
    _Rule(
        _SECRET_HINTS,
        rf"\bset\s++(?=\w++\.\w++\.|s3_)[\w.]{{0,80}}?(?:{_SECRET_WORDS}|secret|token)[\w.]{{0,120}}+",
        rf"\s*+(?:=|to\s)\s*+(?P<value>{_QUOTED}|[^\s;]++)",
        part=r"set\s++(?:\w++\.|s3_)",
    ),
    # password=... in a connection string.
    _Rule(
        _SECRET_HINTS + " sharedaccess",
        r"""(?:(?<=['";&?])|(?<=;[ ])|\bpg|\bmysql_|\baws_""",
        r"|\b(?:host|user|dbname|port|sslmode|uid|database|username)=[^\s,]{1,200}+[ ])",
        rf"(?:aws_)?(?:{_SECRET_WORDS}|SharedAccess(?:Key|Signature))=",
        r"""(?P<value>\{[^{}\n'"]{1,200}\}|[^\s;&'"]++)""",
        part=rf"(?:{_WORD_END}|signature)=",
    ),
    _Rule(
        "sig= token= x-amz- x-goog-",
        r"(?<=[?&;])(?:sig|token|access_token|x-(?:amz|goog)-(?:signature|credential|security-token))=",
        r"""(?P<value>[^\s;&'"]++)""",
    ),
    _Rule("://", r"""://[^\s:/@'"]{0,200}+:(?!\d++/)(?P<value>[^\s'"]{1,200})@(?=[\w\[])"""),
    # The user is an email address.
    _Rule("://", r"""://[\w.+-]{1,100}+@[\w.-]{1,100}+:(?P<value>[^\s/'"]{1,200})@(?=[\w\[])"""),
    _Rule(
        "jdbc: conn .logon",
        r"""(?:jdbc:oracle:\w++:|(?<![^\n])(?:conn|connect|\.logon)[ \t]++)\w++/(?P<value>[^\s@;'"]++)""",
    ),
    _Rule(
        "bearer authorization", r"""\b(?:bearer|authorization['":\s]++basic) (?P<value>[\w.~+/=-]{16,}+)"""
    ),
    _Rule("--password", rf"--password(?:=|{_GAP}(?!-)){_ARGUMENT_VALUE}"),
    _Rule(
        "mysql mariadb",
        rf"""\b(?:mysql|mariadb)\w{{0,8}}+{_GAP}[^\n]{{0,200}}?(?<=[ '"])(?-i:-p){_ARGUMENT_VALUE}""",
    ),
    # The key of pgp_sym_decrypt(column, 'key') and its kin.
    _Rule(
        "crypt( hmac(",
        r"\b(?:(?:pgp_sym_|aes_)?(?:en|de)crypt|hmac)\((?>[^(),']++|'[^'\n]*+'|\([^()]*+\)){1,20}+,\s*+",
        r"(?P<value>'[^'\n]*+')",
    ),
    _Rule("-----begin", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<value>[\w\s+/=\\]++)"),
    _Rule("openrowset", rf"\bopenrowset\s*+\(\s*+{_QUOTED}\s*+,(?:\s*+{_QUOTED}\s*+;){{2}}\s*+{_VALUE}"),
    _Rule(
        "s3 gcs oss( azureblob iceberg deltalake hudi mysql postgresql mongodb redis( remote",
        r"\b((?:s3|gcs|oss|azureBlobStorage|iceberg|deltaLake|hudi)(?:Cluster|Queue)?",
        r"|(?:Materialized)?(?:mysql|postgresql)|mongodb|redis|remote(?:Secure)?)",
        rf"\s*+\((?>{_QUOTED}|[^()'\"]++|\([^()]*+\)){{0,40}}+",
        replace=_arguments,
    ),
    # 'token': '...', also as JSON inside JSON.
    _Rule(
        _ANY_HINT + " authorization",
        rf"""(?:{_ANY_SECRET}|authorization)(\\*+['"])\s*+:\s*+b?(\\*+['"])""",
        r"""(?P<value>(?>(?!\2)[^\n]){1,4000}+)""",
        part=rf"""(?:{_WORD_END}|authorization)\\*+['"]\s*+:""",
    ),
    _Rule(
        "authorization -key -token",
        r"\b(?:authorization|x-[\w-]{0,40}?(?:key|token)|private-token|subscription-key):[ ]*+",
        r"""(?:(?:basic|bearer|token|apikey|key|snowflake[ ]token=)[ ]*+)?(?P<value>[^\s'"\\]++)""",
        replace=_made_up_value,
    ),
    _Rule("cookie:", r"""\bcookie:[ ]*+(?P<value>[\w.-]++=[^\n'"\\]++)"""),
    _Rule(
        "curl",
        r"""\bcurl\b(?:[^\n]|(?<=\\)\n){0,400}?[\s'"]""",
        rf"(?:(?-i:-[a-zA-Z]{{0,4}}[uU]){_GAP}?+|--(?:proxy-)?user(?:=|{_GAP}))",
        r"""['"]*+[^\s:'"]*+:(?P<value>[^\s'"]++)""",
    ),
    _Rule(
        "sshpass sqlcmd bcp login redis-cli mongo beeline",
        r"\b(?:(?:sshpass|(?:docker|az)[ ]login|mongo\w{0,8}|beeline)",
        rf"""(?={_GAP}(?:\S++[ ]['"]?)?-)[^\n]{{0,200}}?[ '"](?-i:-p)""",
        rf"""|(?:sqlcmd|bcp){_GAP}[^\n]{{0,200}}?(?<=[ '"])(?-i:-P)|redis-cli[^\n]{{0,200}}?[ '"]-a)""",
        rf"{_GAP}?+{_ARGUMENT_VALUE}",
    ),
    _Rule(
        "sqlplus sqlldr expdp impdp",
        rf"""\b(?:sqlplus|sqlldr|expdp|impdp){_GAP}(?>-\w++{_GAP})*+(?:userid=)?\w++/(?P<value>[^\s@;'"]++)""",
    ),
    _Rule(
        _ANY_HINT,
        rf"""(?<![\w-])--[a-z-]{{0,30}}?(?:{_ANY_SECRET})(?:=|{_GAP}(?!-))(?P<value>[^\s'"]++)""",
        part=rf"--[\w.-]{{0,60}}?(?:{_WORD_END})[= '\"]",
        replace=_made_up_value,
    ),
    # A variable of the environment, or a URL's parameter, inside a string.
    _Rule(
        _ANY_HINT + " key= code= auth= signature=",
        r"(?:(?<=['\"])|\bexport[ ]|[?&](?:(?:key|code|auth|signature)(?==[\w%+/=-]{20})|(?=\w)))",
        rf"(?:\w{{0,60}}?(?:{_ANY_SECRET})|(?<=[a-z]))=",
        r"""(?P<value>[^\s;&'"]++)""",
        part=rf"(?:{_WORD_END}|code|auth|signature)=",
        replace=_made_up_value,
    ),
    # A name and its value as a pair, and a filter on a real key.
    _Rule(
        _ANY_HINT,
        rf"""(?:(?:{_ANY_SECRET})'\s*+,|(?:{_SECRET_WORDS})\s*+=)\s*+(?P<value>'[^'\s]++')""",
        part=rf"(?:{_WORD_END})(?:'\s*+,|\s*+=)\s*+'[^'\s]{{22}}",
        replace=_key_value,
    ),
    # A token as the user of a URL, and the path of a webhook, which is its password.
    _Rule("://", r"https?://(?P<value>[\w.~-]{20,}+)@(?=\w)", replace=_made_up_value),
    _Rule(
        "hook hc-ping",
        r"""https?://(?:hooks?\.[\w.-]++|[\w.-]{1,80}\.webhook\.[\w.-]++|hc-ping\.com""",
        r"""|[\w.:-]++(?:/[\w.-]++){0,4}?/(?:web)?hooks?)/(?P<value>[\w@/.~-]{20,}+)""",
        replace=_made_up_value,
    ),
)
_CODE_RULES = (
    *_SHARED_RULES,
    # SET api_token = '...' and DECLARE @secret varchar(40) = '...'
    _Rule(
        _ANY_HINT,
        rf"(?:{_ANY_SECRET})(?:\s++(?:constant\s++)?(?:n?varchar2?|text|string)(?:\(\w++\))?)?",
        r"""\s*+(?:=>|:?=|default\b)\s*+(?P<value>N?'[^'\s]++'|"[^"\s]{16,}+")""",
        part=rf"""(?:{_WORD_END})\s*+(?:constant|n?varchar|text|string|default|[:=>]++\s*+n?['"])""",
        replace=_made_up_option,
    ),
    _Rule(
        _ANY_HINT,
        rf"(?P<value>'[^'\s]{{8,}}+')\s++as\s++\w{{0,60}}?(?:{_SECRET_WORDS}|secret)\b",
        part=rf"'\s++as\s++[\w.-]*?(?:{_WORD_END})\b",
        replace=_made_up_value,
    ),
    # COMMENT ON TABLE t IS '...' and a column's COMMENT '...'
    _Rule(
        _ANY_HINT,
        r"\bcomment\s++(?:on\s[^;']{1,300}?\sis\s++|=\s*+)?'(?P<value>[^']++)(?=')",
        signs="comment COMMENT Comment",
        replace=_description,
    ),
    # Strings and quoted names are matched only to be passed over.
    _Rule(
        _ANY_HINT + " key auth bearer pw= pw: _pat",
        r"""(?P<line>--|(?<!\S)(?:\#|//)(?=[ ]))[^\n]*+""",
        r"|(?P<block>/\*|\{\#)(?s:.*?)(?:(?P<end>\*/|\#\})|\Z)",
        rf"""|''|(?=['"])(?:{_QUOTED})|`[^`\n]*+`""",
        signs="-- # // /*",
        replace=_comment,
    ),
)
_MESSAGE_RULES = (
    *_SHARED_RULES,
    _Rule(
        _ANY_HINT + " key auth signature pw= pw: _pat",
        r"(?=[a-z_.-]{2,32}+(?:\\?['\"]|[ ]for[ ][\w .@-]{1,60}+)?[ \t]*+[=:])",
        rf"(?P<name>{_ANY_SECRET}|key|(?<![a-z])(?:auth|pass|pw)|(?-i:_PAT)|signature)"
        r"(?:(?<=word)[ ]for[ ][\w .@-]{1,60}+(?=:)|\\?['\"])?",
        r"""(?P<sign>[ \t]*+(?:=>|:=|=(?!=)|:(?![:/]))[ \t]*+)(?>[bu](?=['"][^\s,)]))?+""",
        r"""(?P<value>'[^'\n]*+'|"[^"\n]*+"|[^\s'"](?>[^\s'",;&)\]}]|[,;&)\]}](?![\s'",;)\]}]|\w++=|\Z))*+)""",
        replace=_value_in_message,
    ),
    # Names that go on after the telling word (DB_PASSWORD_PROD), and the word in other languages.
    _Rule(
        _ANY_HINT + " kennwort пароль パスワード",
        r"(?:(?-i:(?:PASSW(?:OR)?D|SECRET|TOKEN(?!S)|API_?KEY)[A-Z\d_]{1,40}+(?<!_ID)(?<!_ADDRESS)|DBPASS)",
        r"|\.account\.key\.[\w.-]{1,120}+|passwort|kennwort|пароль|パスワード)",
        r"""['"]?[ ]*+[=:\uff1a][ ]*+['"]?(?P<value>[^\s;&,'"]++)""",
        replace=_made_up_value,
    ),
    # A name and its value as a pair, as Kubernetes lists them, or escaped for HTML or a URL.
    _Rule(
        _ANY_HINT,
        rf"""(?:{_ANY_SECRET})(?:['"],[ ]?['"](?:value['"]:[ ]?['"])?|&quot;:[ ]?&quot;|%3D)""",
        r"""(?P<value>(?>(?!&quot;|%26)[^\s'"])++)(?!['"]:)""",
        replace=_made_up_pair,
    ),
    # "the password is ...", "invalid API key ..." and <password>...</password>
    _Rule(
        _ANY_HINT + " key bearer",
        r"(?=[abcmoprst])",
        rf"(?:{_SECRET_WORDS}|secret|token|(?:api|access)[ ]key|bearer)",
        r"(?:>|(?>[ ](?:is|was|to|now|provided|for[ ]\S++[ ]is))*+:?[ ]++)",
        r"""['"`(]?(?P<value>[^\s'"`<,;()]++)""",
        replace=_made_up_value,
    ),
    _Rule("auth", r"""auth\w{0,8}=?\(\s*+'[^'\n]*+',\s*+(?P<value>'[^'\n]*+')"""),
)
_HINTS = frozenset().union(*(rule.hints for rule in (*_CODE_RULES, *_MESSAGE_RULES)))
_HINTS_BY_STEM = {
    stem: [hint for hint in _HINTS if stem in hint]
    for stem in _HINTS
    if not any(other in stem for other in _HINTS - {stem})
}
"""A text with no `key` is not searched for the many hints that hold it."""
