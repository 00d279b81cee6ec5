"""What is written for other people holds no secret, and stays readable. Every secret here is made up."""

import re
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reproof.guest.kinds.signature import Signature, signature_for
from reproof.protocol.failure import Failure, Frame, Raised
from reproof.repro.credentials import redact
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature, safe_signature

TOKEN = "Zq81xyzK3vB7mWd0PfTn5LcR"
COMMIT = "0ed53c3a9b7f41d2c6e8a05b3f19d47e2a6c8b10"


def failure_of(message):
    frame = Frame("/env/site-packages/lib/auth.py", 3, "check", "raise ValueError(key)")
    return Failure((Raised(("builtins.ValueError",), message, (frame,)),))


def experiment_with(folder, source="import lib", **overrides):
    (folder / "bug.py").write_text(source)
    return resolve(folder / "bug.py", Overrides(**overrides))


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("train.py --token=swordfish --lr 3", "train.py --token=$TOKEN --lr 3"),
        ("train.py --hf-token swordfish", "train.py --hf-token $HF_TOKEN"),
        ("host=db password=swordfish port=1", "host=db password=$PASSWORD port=1"),
        ("{'api_key': 'two words'}", "{'api_key': '$API_KEY'}"),
        ('os.environ["HF_TOKEN"] = "swordfish"', 'os.environ["HF_TOKEN"] = "$HF_TOKEN"'),
        (
            'add_argument("--token", type=str, default="swordfish")',
            'add_argument("--token", type=str, default="$TOKEN")',
        ),
        ('get(url, auth=("me", "swordfish"))', 'get(url, auth=("me", "$PASSWORD"))'),
        (f"invalid {TOKEN}.", "invalid $SECRET."),
        ("+KEY = 'hf_abcdefghijklmnopqrstuvwxyzabcdefgh'", "+KEY = '$SECRET'"),
        ("login('9f86d081884c7d659a2feaa0c55ad015')", "login('$SECRET')"),
        ("Authorization: Bearer abc.d3f.gh1", "Authorization: Bearer $AUTHORIZATION"),
        ("postgresql://me:p/w@db/main", "postgresql://$URL_LOGIN@db/main"),
        ("https://swordfish@host.example/a.git", "https://$URL_LOGIN@host.example/a.git"),
        ("remote me:swordfish@host.example:org/a.git", "remote $URL_LOGIN@host.example:org/a.git"),
        ("with url: /v1/models?page=2&key=swordfish", "with url: /v1/models?page=2&key=$KEY"),
        ("https://host.example/?t=a8f3k2m9x&raw=true", "https://host.example/?t=$T&raw=true"),
        (f"https://host.example/{COMMIT}/simple", "https://host.example/$SECRET/simple"),
        ("next=https%3A%2F%2Fme%3Aswordfish%40host", "next=$SECRET"),
        ("-----BEGIN PRIVATE KEY-----\nMIIB\nAAAA\n-----END", "-----BEGIN PRIVATE KEY-----\n$PRIVATE_KEY-----END"),
    ],
)
def test_a_secret_that_gives_itself_away_is_hidden(text, hidden):
    assert Secrets().hide(text) == hidden
    assert Secrets().hide(hidden) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "--max-new-tokens 3 --tokenizer gpt2 --pad-token endoftext --sort-key layer1 --token-file /run/tok3n.txt",
        f"git+https://host.example/a.git@{COMMIT} https://host.example/a/commit/{COMMIT} {COMMIT}",
        "ssh://git@host.example/a.git https://host.example:8443/a?revision=main&page=2",
        "model.generate(eos_token='</s>', use_auth_token=True, token=os.environ['HF_TOKEN'], password=password)",
        "KeyError: key 'model.layers.10.self_attn.q_proj.weight' of Wav2Vec2BertForXVector",
        "undefined symbol: _ZN3c104impl23ExcludeDispatchKeyGuardC1ENS_14DispatchKeySetE at 0x7f3a9c2b1d40",
        "torch-2.1.0+cu118-cp311-cp311-manylinux_2_17_x86_64.whl DeepSeek-R1-0528-Qwen3-8B-AWQ 1x3x121x480x832",
        "md5 = '9f86d081884c7d659a2feaa0c55ad015'",
        "Invalid password: expected a string. Unexpected token: import",
        "f'https://{user}:{password}@host.example'",
    ],
)
def test_ordinary_text_stays(text):
    assert Secrets().hide(text) == text


@pytest.mark.parametrize(
    "arguments",
    [
        ("--password", "pa ss/w+rd.73"),
        ("--db-password=pa ss/w+rd.73",),
        ("hub.token=pa ss/w+rd.73",),
        ("--config", '{"secret": "pa ss/w+rd.73"}'),
    ],
)
@pytest.mark.parametrize("spell", [str, quote, quote_plus, re.escape, lambda secret: secret[:10] + "..."])
def test_a_secret_argument_is_known_in_any_spelling(arguments, spell):
    hidden = Secrets(Overrides(arguments=arguments)).hide(f"refused ({spell('pa ss/w+rd.73')})")
    assert re.fullmatch(r"refused \(\$[A-Z_]+\.*\)", hidden)


@pytest.mark.parametrize(
    ("name", "value", "hidden"),
    [
        ("BATCH", "3", "3"),
        ("SEED", "12345678", "12345678"),
        ("DTYPE", "bfloat16", "bfloat16"),
        ("ANYTHING", "swordfish", "$ANYTHING"),
        ("DB_PASSWORD", "1234", "$DB_PASSWORD"),
    ],
)
def test_a_passed_variable_is_private_unless_it_is_an_ordinary_setting(monkeypatch, name, value, hidden):
    monkeypatch.setenv(name, value)
    assert Secrets(Overrides(pass_env=(name,))).hide(f"got {value}") == f"got {hidden}"


@pytest.mark.parametrize(
    ("source", "files"),
    [
        ("PASSWORD = 'swordfish'", {}),
        ("# /// script\n# [tool.reproof]\n# variables = {PGPASSWORD = 'swordfish'}\n# ///", {}),
        ("# /// script\n# [tool.reproof]\n# args = ['--token', 'swordfish']\n# ///", {}),
        ("import settings", {"settings.py": "API_KEY = 'swordfish'"}),
        ("open('run.json')", {"run.json": '{"password": "swordfish"}'}),
        ("import dotenv", {".env": "HF_TOKEN=swordfish\r\n"}),
    ],
)
def test_a_secret_of_the_repro_is_known_in_a_message(tmp_path, source, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert "swordfish" not in Secrets.of(experiment_with(tmp_path, source)).hide("swordfish was refused")


@settings(max_examples=150)
@given(
    secret=st.from_regex(r"[a-z]{3}[0-9]{0,6}[ -~]{3,20}[A-Z]{3}", fullmatch=True),
    spell=st.sampled_from([str, repr, quote]),
    message=st.sampled_from(["{}", "invalid key {}", "got {} for size 3", "https://me:{}@host.example/a"]),
)
def test_a_learned_signature_loses_the_secret_and_still_matches(secret, spell, message):
    failure = failure_of(message.format(spell(secret)))
    safe = hide_in_signature(signature_for(failure), Secrets(Overrides(arguments=("--password", secret))))
    assert safe.matches(failure.raised)
    assert spell(secret)[-8:] not in str(safe.match).replace("\\", "")


def test_a_message_that_is_only_a_secret_is_known_by_its_place(tmp_path):
    failure = failure_of(TOKEN)
    safe = safe_signature(signature_for(failure), experiment_with(tmp_path), failure)
    assert safe == Signature("ValueError", r"\S+", r":check: raise ValueError\(key\)")


def test_of_printed_text_the_part_that_differs_is_kept():
    signature = Signature(prints=f"user {TOKEN} loss nan", instead=f"user {TOKEN} loss 0.5")
    assert hide_in_signature(signature, Secrets()) == Signature(prints="loss nan", instead="loss 0.5")


def test_a_token_as_the_last_segment_of_an_index_is_cut():
    assert redact("cannot reach https://host.example/k3y9x7/: 403") == "cannot reach https://host.example/...: 403"
