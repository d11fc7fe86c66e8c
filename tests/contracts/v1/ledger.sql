BEGIN TRANSACTION;
CREATE TABLE chunks (
    source TEXT, question TEXT, page INTEGER, id TEXT, digest TEXT, PRIMARY KEY (source, question, page, id)
);
INSERT INTO "chunks" VALUES('ledger.pdf','',0,'122b9bb6-36e7-58e5-b038-f1e2264d8120','bb89aa60-2363-547f-9447-f853b2ea0474');
INSERT INTO "chunks" VALUES('ledger.pdf','',1,'9d0497e7-ab6d-5b50-89dc-801c4b870b33','4bd10dc0-8cee-5ffe-a26d-0a79606b235c');
INSERT INTO "chunks" VALUES('ledger.pdf','',2,'e3132efd-91f8-5e27-8bf9-a453cd003a51','b545bc97-4809-5dae-9433-e424884d5b99');
INSERT INTO "chunks" VALUES('ledger.pdf','',3,'c0ab343d-2bcb-5f25-b5af-5776e061a947','11dd3f06-9684-5422-9bf0-2bae32a1483b');
COMMIT;
PRAGMA user_version = 1;
