BEGIN TRANSACTION;
CREATE TABLE chunks (
            source TEXT, question TEXT, page INTEGER, id TEXT, digest TEXT, key TEXT, fingerprint TEXT, PRIMARY KEY (source, question, page, id)
        );
INSERT INTO "chunks" VALUES('paged.pdf','',0,'937b1c87-1989-51d1-a294-aa4da95a2d67','29f1e03a-2895-598d-9da2-583e01cc45b7','937b1c87-1989-51d1-a294-aa4da95a2d67','');
INSERT INTO "chunks" VALUES('paged.pdf','',0,'c74a1403-8d88-50c6-b6c2-a31dd4c47d23','90c596d0-4cfb-583e-b511-e961d10fb0b6','c74a1403-8d88-50c6-b6c2-a31dd4c47d23','');
INSERT INTO "chunks" VALUES('paged.pdf','',1,'8bc3ce97-c96e-5c3b-a673-c1d8637a2bce','49cff8e9-ba65-5f13-b969-2b6b2fa131bf','8bc3ce97-c96e-5c3b-a673-c1d8637a2bce','');
INSERT INTO "chunks" VALUES('joined.pdf','',-1,'daf4ed26-55cd-5d32-a648-940b7cc1833e','29f1e03a-2895-598d-9da2-583e01cc45b7','daf4ed26-55cd-5d32-a648-940b7cc1833e','');
INSERT INTO "chunks" VALUES('joined.pdf','',-1,'874cd1e4-4993-5ba3-9edd-16f2b18df15b','22229a59-7427-537c-b52a-5557b1c550b8','874cd1e4-4993-5ba3-9edd-16f2b18df15b','');
CREATE TABLE joined (source TEXT, question TEXT, page INT, pages TEXT, PRIMARY KEY (source, question, page));
INSERT INTO "joined" VALUES('joined.pdf','',-1,'[0, 1]');
CREATE TABLE titled (source TEXT PRIMARY KEY);
COMMIT;
PRAGMA user_version = 2;
