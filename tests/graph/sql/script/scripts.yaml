# A script, and the statements that it comes to. `?` marks a conditional one, `!` an error, `~` dynamic SQL.
# Statements are compared as trees, so their spelling and layout are free.

a T-SQL procedure needs no semicolons:
  dialect: tsql
  script: |
    CREATE OR ALTER PROC mart.load @full AS bit = 1 WITH EXECUTE AS OWNER AS
    SET NOCOUNT ON
    DECLARE @work TABLE (id int)
    INSERT @work SELECT CASE WHEN id > 0 THEN id ELSE 0 END FROM a UNION ALL SELECT id FROM b
    IF EXISTS (SELECT 1 FROM @work) BEGIN
      UPDATE t SET id = 1
      SET @full = 0
    END ELSE IF @full = 1 DELETE FROM t ELSE TRUNCATE TABLE t
    WITH c AS (SELECT 1 AS id) INSERT INTO t SELECT id FROM c
    SELECT * FROM t
    GO
    SELECT id FROM t
  statements:
    - CREATE TABLE @work (id int)
    - INSERT INTO @work SELECT CASE WHEN id > 0 THEN id ELSE 0 END FROM a UNION ALL SELECT id FROM b
    - "? UPDATE t SET id = 1"
    - "? DELETE FROM t"
    - "? TRUNCATE TABLE t"
    - WITH c AS (SELECT 1 AS id) INSERT INTO t SELECT id FROM c
    - SELECT id FROM t

only the CATCH of a TRY is conditional:
  dialect: tsql
  script: BEGIN TRY BEGIN TRAN DELETE FROM a COMMIT END TRY BEGIN CATCH DELETE FROM b END CATCH DELETE FROM c
  statements: [DELETE FROM a, "? DELETE FROM b", DELETE FROM c]

a T-SQL trigger's inserted rows are its table's:
  dialect: tsql
  script: CREATE TRIGGER log ON shop.orders AFTER INSERT, UPDATE AS INSERT audit SELECT id FROM inserted
  statements: [INSERT INTO audit SELECT id FROM shop.orders AS inserted]

an OUTPUT that only the client gets is left out:
  dialect: tsql
  script: DELETE TOP (5) FROM a OUTPUT deleted.id WHERE id > 1
  statements: [DELETE FROM a WHERE id > 1]

a PL/SQL package is read through its declarations and calls:
  dialect: oracle
  script: |
    SET SERVEROUTPUT ON
    PROMPT it's loading
    create package loads as procedure run(day date); end loads;
    /
    create or replace package body loads as
      procedure run(day in date) is
        n t.id%type;
      begin
        select count(*) into n from dual;
        note('started'); commit;
        for i in 1..3 loop delete from a; end loop;
        delete from b;
      exception when others then delete from c; raise;
      end run;
    end loads;
    /
    delete from d
    /
  statements: ["? DELETE FROM a", DELETE FROM b, "? DELETE FROM c", DELETE FROM d]

PL/pgSQL bodies are read in any kind of quotes:
  dialect: postgres
  script: |
    create function f() returns void as $body$
    declare n int;
    begin
      select count(*) into strict n from a;
      if n > 0 then delete from a; elsif n < 0 then raise notice 'a;b'; end if;
    end $body$ language plpgsql;
    do $$ begin delete from b; end $$;
    create function g() returns void as 'delete from c where k = ''x''' language sql;
    create procedure h() language sql begin atomic delete from d; end;
  statements: ["? DELETE FROM a", DELETE FROM b, DELETE FROM c WHERE k = 'x', DELETE FROM d]

in Redshift SELECT INTO makes a table unless the name is declared:
  dialect: redshift
  script: create procedure p() as $$ declare n int; begin select 1 into n; select id into t from a; end $$
  statements: [SELECT id INTO t FROM a]

Snowflake tasks and scripting:
  dialect: snowflake
  script: |
    create task nightly warehouse = w schedule = '5 minute' as delete from a;
    create procedure p() returns int language sql as declare n int; begin delete from b; return 1; end;
    execute immediate $$ begin if (1 = 1) then delete from c; end if; end; $$;
    create procedure j() returns int language javascript as $$ return 1; $$;
  statements: [DELETE FROM a, DELETE FROM b, "? DELETE FROM c", ~ written in Javascript]

BigQuery scripting:
  dialect: bigquery
  script: |
    create temp function f(x int64) as (x + 1);
    begin transaction;
    again: loop delete from a where true; leave again; end loop again;
    case 1 when 1 then delete from b where true; else select 1; end case;
    delete from c where true
  statements: ["? DELETE FROM a WHERE TRUE", "? DELETE FROM b WHERE TRUE", "? SELECT 1", DELETE FROM c WHERE TRUE]

MySQL delimiters and handlers:
  dialect: mysql
  script: |
    DELIMITER $$
    CREATE DEFINER=`etl`@`%` PROCEDURE p(IN n INT) MODIFIES SQL DATA
    BEGIN
      DECLARE CONTINUE HANDLER FOR NOT FOUND SET n = 1;
      DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN DELETE FROM a; END;
      REPLACE INTO b SELECT * FROM c;
    END$$
    DELIMITER ;
    /*!50001 CREATE ALGORITHM=UNDEFINED */ /*!50001 VIEW v AS SELECT id FROM b */;
  statements:
    - "? DELETE FROM a"
    - INSERT INTO b SELECT * FROM c
    - CREATE ALGORITHM=UNDEFINED VIEW v AS SELECT id FROM b

a value keeps its sources through a variable:
  dialect: tsql
  script: DECLARE @last date SELECT @last = max(day) FROM loads DELETE FROM a WHERE day > @last
  statements: [DELETE FROM a WHERE day > (SELECT max(day) FROM loads)]

psql's commands, variables and data:
  dialect: postgres
  script: |
    \set target mart
    \echo it's time
    copy a (id) from stdin;
    1	it's; data
    \.
    create table :target.b as select tags[1:n], id::text from a where day > :'day';
  statements:
    - COPY a (id) FROM stdin
    - CREATE TABLE "mart".b AS SELECT tags[1:n], id::text FROM a WHERE day > '{day}'

placeholders are values in comparisons and names within names:
  script: |
    {{ config(owner='finance') }}
    select '{{ macros.ds_add(ds, '1') }}' as d from {{ params.schema }}.t_${suffix}
    where a = {{ ds }} and b in ({ids}) and c = %(c)s and d = %s and e = $(e) limit {{ n }}
  statements:
    - >-
      SELECT '{{ macros.ds_add(ds, ''1'') }}' AS d FROM "{schema}"."t_{suffix}"
      WHERE a = '{ds}' AND b IN ('{ids}') AND c = '{c}' AND d = '%s' AND e = '{e}' LIMIT 1000

SQL*Plus and at-sign variables name schemas:
  dialect: oracle
  script: delete from &owner..a where day = &day; delete from @work.b
  statements: ["DELETE FROM \"{owner}\".a WHERE day = '{day}'", 'DELETE FROM "{work}".b']

every branch of a template counts:
  script: |
    insert into t select id from {% if full %} a {% else %} b {% endif %};
    {% if tidy %} delete from c; {% endif %}
  statements: [INSERT INTO t SELECT id FROM a, "? INSERT INTO t SELECT id FROM b", "? DELETE FROM c"]

braces that are SQL are left alone:
  dialect: postgres
  script: select '{{1,2},{3,4}}'::int[], '{a}', n % 2 from t where s like '%(x)s'
  statements: ["SELECT '{{1,2},{3,4}}'::int[], '{a}', n % 2 FROM t WHERE s LIKE '%(x)s'"]

dynamic SQL is parsed where it is constant:
  dialect: tsql
  script: |
    DECLARE @sql nvarchar(max) = N'delete from ' + QUOTENAME('a')
    EXEC sp_executesql @sql
    EXEC('insert into b select * from ' + @source)
  statements: [DELETE FROM a, ~ put together when it runs]

storage clauses are dropped:
  dialect: oracle
  script: |
    create materialized view v build immediate refresh fast on commit as select id from a;
    create table t nologging parallel 4 tablespace big as select id from a;
    alter table t move tablespace small;
  statements: [CREATE MATERIALIZED VIEW v AS SELECT id FROM a, CREATE TABLE t AS SELECT id FROM a]

keys outlast the options around them:
  dialect: tsql
  script: |
    create table t (id int not null, constraint pk primary key clustered (id asc) with (pad_index = off)
      on [primary]) on [primary] textimage_on [primary]
  statements: ["CREATE TABLE t (id int NOT NULL, PRIMARY KEY (id))"]

renames and moves come in one form:
  dialect: postgres
  script: |
    alter table a.t set schema b;
    alter materialized view v rename to w;
    alter table t rename x to y;
  statements: [ALTER TABLE a.t RENAME TO b.t, ALTER VIEW v RENAME TO w, ALTER TABLE t RENAME COLUMN x TO y]

one RENAME can move several tables:
  dialect: mysql
  script: rename table a to b, c to a
  statements: [ALTER TABLE a RENAME TO b, ALTER TABLE c RENAME TO a]

what has no bearing on lineage is dropped:
  dialect: postgres
  script: |
    begin; grant all on t to etl; comment on table t is 'x'; create index i on t (a); vacuum t;
    set timezone = 'UTC'; alter table t owner to etl; create unique index u on t (a); drop table t; end;
  statements: [CREATE UNIQUE INDEX u ON t (a), DROP TABLE t]

a missing semicolon loses nothing:
  dialect: databricks
  script: |
    use mart
    create table a as select 1 as id
    create table b as select id from a
  statements: [CREATE TABLE a AS SELECT 1 AS id, CREATE TABLE b AS SELECT id FROM a]

an unclosed quote costs one statement:
  script: |
    delete from a;
    delete from b where k = 'x;
    delete from c where k = 'y';
  statements: [DELETE FROM a, "! never closed", DELETE FROM c WHERE k = 'y']
