-- A releases database as format 1 wrote it. Every later release must open it, so never edit it.
BEGIN TRANSACTION;
CREATE TABLE figures (
            agent TEXT NOT NULL, version INTEGER NOT NULL, runs INTEGER NOT NULL,
            succeeded INTEGER NOT NULL, cost REAL, PRIMARY KEY (agent, version));
INSERT INTO "figures" VALUES('support',2,1,1,0.01);
CREATE TABLE history (
            id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, time TEXT NOT NULL,
            actor TEXT NOT NULL, action TEXT NOT NULL, refused INTEGER NOT NULL,
            detail TEXT NOT NULL, before TEXT NOT NULL, after TEXT NOT NULL);
INSERT INTO "history" VALUES(1,'support','2026-12-25T21:10:50Z','tester','version add',0,'support@1','{"current": null, "traffic": {}, "gate": null}','{"current": 1, "traffic": {}, "gate": null}');
INSERT INTO "history" VALUES(2,'support','2026-12-25T21:10:50Z','tester','version add',0,'support@2','{"current": 1, "traffic": {}, "gate": null}','{"current": 2, "traffic": {}, "gate": null}');
INSERT INTO "history" VALUES(3,'support','2026-12-25T21:10:50Z','tester','gate set',0,'','{"current": 2, "traffic": {}, "gate": null}','{"current": 2, "traffic": {}, "gate": {"suite": "quiz", "required": true}}');
INSERT INTO "history" VALUES(4,'support','2026-12-25T21:10:50Z','tester','traffic',0,'','{"current": 2, "traffic": {}, "gate": {"suite": "quiz", "required": true}}','{"current": 2, "traffic": {"1": 10, "2": 90}, "gate": {"suite": "quiz", "required": true}}');
CREATE TABLE off_pin (run TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (run, name));
CREATE TABLE real_runs (
            place INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
            agent TEXT NOT NULL, version INTEGER NOT NULL, name TEXT NOT NULL,
            started TEXT NOT NULL, input TEXT NOT NULL, answer TEXT, succeeded INTEGER NOT NULL,
            reason TEXT NOT NULL, cost REAL, duration REAL,
            FOREIGN KEY (agent, version) REFERENCES versions (agent, number));
INSERT INTO "real_runs" VALUES(1,'614ec5f2b55deb1b','support',2,'ada','2026-12-25T21:10:50Z','a','yes',1,'',0.01,0.000799);
CREATE TABLE states (agent TEXT PRIMARY KEY, state TEXT NOT NULL);
INSERT INTO "states" VALUES('support','{"agent": "support", "current": 2, "previous": [1], "traffic": {"1": 10, "2": 90}, "gate": {"suite": "quiz"}}');
CREATE TABLE verdicts (
            id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, version INTEGER NOT NULL,
            suite TEXT NOT NULL, fingerprint TEXT NOT NULL, passed INTEGER NOT NULL, score REAL,
            cases INTEGER NOT NULL, cases_passed INTEGER NOT NULL, cost REAL,
            run TEXT NOT NULL, created TEXT NOT NULL, UNIQUE (run, agent, version));
INSERT INTO "verdicts" VALUES(1,'support',1,'quiz','f8237a889e1b6007',1,0.5,4,2,0.04,'fc6e21c38b5e6cd4','2026-12-25T21:10:50Z');
CREATE TABLE versions (
            agent TEXT NOT NULL, number INTEGER NOT NULL, content TEXT NOT NULL,
            snapshot TEXT NOT NULL, pin TEXT NOT NULL,
            note TEXT NOT NULL, created TEXT NOT NULL, actor TEXT NOT NULL,
            PRIMARY KEY (agent, number), UNIQUE (agent, content));
INSERT INTO "versions" VALUES('support',1,'6c90c4075719f35c','{"name": "support", "instructions": "a b", "model": "lab/small"}','{}','','2026-12-25T21:10:50Z','tester');
INSERT INTO "versions" VALUES('support',2,'e898a448c1607be2','{"name": "support", "instructions": "a b c d", "model": "lab/small"}','{}','','2026-12-25T21:10:50Z','tester');
CREATE INDEX verdicts_of_a_version ON verdicts (agent, version, id);
CREATE INDEX history_of_an_agent ON history (agent, id);
CREATE TRIGGER history_is_not_updated BEFORE UPDATE ON history
            BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
CREATE TRIGGER history_is_not_deleted BEFORE DELETE ON history
            BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
CREATE INDEX real_runs_of_an_agent ON real_runs (agent, place);
CREATE TRIGGER real_runs_are_counted AFTER INSERT ON real_runs BEGIN
            INSERT INTO figures VALUES (NEW.agent, NEW.version, 1, NEW.succeeded, NEW.cost)
            ON CONFLICT (agent, version) DO UPDATE SET
                runs = runs + 1, succeeded = succeeded + NEW.succeeded, cost = cost + NEW.cost;
            END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('history',4);
INSERT INTO "sqlite_sequence" VALUES('verdicts',1);
COMMIT;
PRAGMA user_version = 1;
