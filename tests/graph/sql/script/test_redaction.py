import pytest

from graph.core.sql_types import Defaults
from graph.sql.script import parse_script, redact

SECRETS = [
    "create user etl password 'hunter2'",
    "alter role etl with encrypted PASSWORD 'hunter2' valid until 'infinity'",
    "create login etl with password = N'hunter2', check_policy = off",
    "exec('create login etl with password = ''hunter2''')",
    "exec sp_addlinkedsrvlogin @rmtuser = 'etl', @rmtpassword = 'hunter2'",
    "create user etl identified by hunter2;",
    "create database link l connect to etl identified by \"hunter2\" using 'db'",
    "create user 'etl'@'%' identified with mysql_native_password by 'it\\'s hunter2'",
    "set password for 'etl'@'%' = 'hunter2'",
    "copy into t from 's3://b' credentials = (aws_key_id = 'hunter2' aws_secret_key = 'hunter2')",
    "copy t from 's3://b' credentials 'aws_access_key_id=a;aws_secret_access_key=hunter2' csv",
    "copy t from 's3://b' access_key_id 'hunter2' secret_access_key 'hunter2' session_token 'hunter2'",
    "create stage s url = 'azure://a/b' credentials = (azure_sas_token = '?sv=1&sig=hunter2')",
    "create secret s (type s3, key_id 'hunter2', secret 'hunter2', region 'eu')",
    "create database scoped credential c with identity = 'etl', secret = 'hunter2'",
    "create user mapping for etl server s options (user 'etl', password 'hunter2')",
    "create table t using jdbc options ('user' = 'etl', 'password' = 'hunter2')",
    'create table t using jdbc options (user "etl", password "hunter2")',
    "set fs.azure.account.key.store.dfs.core.windows.net = hunter2;",
    "set s3_secret_access_key = 'hunter2'",
    "select * from read_csv('https://a.example/b?sv=1&sig=hunter2')",
    "attach 'postgresql://etl:hunter2@db.example/shop' as shop",
    "select * from dblink('host=db user=etl password=hunter2', 'select 1') as t(a int)",
    "select * from dblink('host=db password=''hunter2''', 'select 1') as t(a int)",
    "select * from openrowset('MSOLEDBSQL', 'Server=db; Uid=etl; Pwd={hunter2;};', 'select 1')",
    "select * from openrowset('SQLNCLI', 'db';'etl';'hunter2', 'select 1')",
    "select * from s3('https://b/k.csv', 'hunter2', 'hunter2', 'CSV')",
    "select * from mysql('db:3306', 'shop', 'orders', 'etl', 'hunter2')",
    "select * from remote('db', shop.orders, 'etl', 'hunter2')",
    "create table t (a Int8) engine = PostgreSQL('db', 'shop', 'orders', 'etl', 'hunter2', 'public')",
    "alter user etl set private_key = '-----BEGIN PRIVATE KEY-----\nhunter2\nhunter2\n'",
    "connection failed: host=db port=5432 password=hunter2 dbname=shop",
    "syntax error in: create user etl password 'hunter2",
    '{"user": "etl", "password": "hunter2"}',
    "\\! PGPASSWORD=hunter2 psql",
    "attach 'postgresql://etl@corp.example:hunter2@db.example/shop' as shop",
    "comment on table t is 'password: hunter2'",
    'update users set password = "hunter2"',
    "\\! mysql -uetl -p'hunter2' shop",
]
ORDINARY = [
    "select password, token, secret as s from users where password = '' or token = 'ETH'",
    "select u.password from users u join old o on u.password=o.password where u.password = 'unset'",
    "update users set password=new_password where (password = 'expired')",
    "create table users (password text default 'none', api_key text comment 'the key')",
    "select 'password=' || password || ';x=1', case kind when 'password' then 'p' end from logins",
    "select * from events where kind in ('password', 'token') and url like '%password=%'",
    "select payload ->> 'password', 'Reset password', 'b' from t where note = 'bad password' and a = 'b'",
    "select * from s3('https://b/k.csv', 'CSV', 'a Int8') where url = 'http://host:8080/a@b'",
    "select * from remote('db', 'shop', 'orders')",
    'select "password" "pw", "api_key" from users',
    "-- rows are identified by id\nselect 1",
    "-- never log the password\n-- it's private\nselect 'a'",
    'select id, api_key "ApiKey", secret_key "k" from credentials "c"',
    'merge into t using s on t.id = s.id when matched then update set "password" = "s"."password"',
    'update t set a = 1, password = "new_hash2"',
    'insert into credentials ("id", "kind") select a, b from t',
    'create table encryption ("id" int, "kind" text default \'none\')',
    "select regexp_extract(url, 'api_key=([^&]+)') from t where url like '%?token=%'",
    "execute 'create user etl password ''' || given || ''''",
]


@pytest.mark.parametrize("text", SECRETS)
def test_a_credential_is_blanked_once_and_for_all(text):
    redacted = redact(text)
    assert "hunter2" not in redacted
    assert redact(redacted) == redacted
    assert redacted.count("\n") == text.count("\n")


@pytest.mark.parametrize("text", SECRETS)
def test_redacted_sql_parses_as_well_as_before(text):
    def errors(sql):
        return [bool(statement.error) for statement in parse_script(sql, "clickhouse", Defaults())]

    assert errors(redact(text)) == errors(text)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_sql_is_left_alone(text):
    assert redact(text) == text


def test_what_names_the_data_is_kept():
    redacted = redact("select * from mysql('db:3306', 'shop', 'orders', 'etl', 'hunter2')")
    assert redacted == "select * from mysql('db:3306', 'shop', 'orders', 'etl', 'redacted')"
