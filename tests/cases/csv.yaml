name: types are inferred, and quotes are taken off
files:
  in.csv: |
    id,text,price,ok
    1,"x,""y""",1.5,True
    -2,"two
    lines",2,false
    3,5" disk,1e3,TRUE
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
rows:
  - {id: 1, text: 'x,"y"', price: 1.5, ok: true}
  - {id: -2, text: "two\nlines", price: 2.0, ok: false}
  - {id: 3, text: 5" disk, price: 1000.0, ok: true}
---
name: Beam's keys
files: {in.csv: "# made by hand\na|b\n1|x#ignored|\"\n2|\"#y\"\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv, delimiter: "|", comment: "#", filename_column: file}}
rows: [{a: 1, b: x, file: in.csv}, {a: 2, b: "#y", file: in.csv}]
---
name: a plain file
files: {in.csv: "a,b,c\n1,x,0.5\n2,y z,1.5\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
rows: [{a: 1, b: x, c: 0.5}, {a: 2, b: y z, c: 1.5}]
---
name: no digit is lost
beam: false
files:
  in.csv: |
    zip,id,phone,big,mixed
    00501,12345678901234567890,+4930123456,9007199254740993,9007199254740993
    10001,1,1,-9223372036854775808,0.5
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
rows:
  - {zip: "00501", id: "12345678901234567890", phone: "+4930123456", big: 9007199254740993,
     mixed: "9007199254740993"}
  - {zip: "10001", id: "1", phone: "1", big: -9223372036854775808, mixed: "0.5"}
---
name: empty strings, nulls and short rows
beam: false
files: {in.csv: "a,b,n\n\"\",,\"\"\nNA,x,N/A\ny,z,3\nw\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
rows:
  - {a: "", b: null, n: null}
  - {a: NA, b: x, n: null}
  - {a: y, b: z, n: 3}
  - {a: w, b: null, n: null}
---
name: files as people save them
beam: false
files:
  1.csv: "\ufeffid;name;price\r\n1;a;1,5\r\n;;\r\n\r\n2;b;1.234,5\r\n6;f;\u22121\u00a0000,5"
  2.csv: "Prices, as of May\n\nNAME\tID\tPrice\nc\t3\t2\n"
  3.csv: "Report,,,\nid , name , price,\n 4 , \"d,\" , 3 ,\nid , name , price,\n"
  4.csv: "sep=|\rprice|id|name\r4|5|e\r"
  5.csv: ""
  6.csv: "id,name,price\n"
steps:
  - {type: ReadFromCsv, config: {path: "*.csv"}}
rows:
  - {id: 1, name: a, price: 1.5}
  - {id: 2, name: b, price: 1234.5}
  - {id: 3, name: c, price: 2.0}
  - {id: 4, name: "d,", price: 3.0}
  - {id: 5, name: e, price: 4.0}
  - {id: 6, name: f, price: -1000.5}
---
name: missing and repeated names
files: {in.csv: ",a,a\n0,1,2\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
beam: false
rows: [{"Unnamed: 0": 0, a: 1, a.1: 2}]
---
name: a mark that may be for decimals or for thousands
beam: false
files: {in.csv: "id;price\n1;1.234\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
refused: [in.csv has '1.234' in column 'price', "Add `decimal:"]
---
name: decimal settles it
beam: false
files: {in.csv: "id;price\n1;1.234\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv, decimal: ","}}
rows: [{id: 1, price: 1234}]
---
name: a line that may be a title or the header
beam: false
files: {in.csv: "name\nSmith, John\nDoe, Jane\nRoe, Richard\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
refused: [may be a title or the header, skip_rows]
---
name: a schema finds its columns, and fails the rows that do not fit
beam: false
files:
  in.csv: |
    Exported, by, hand
    Extra,ZIP,id,ok
    x,00501,007,1
    x,1,2.0,no
    x,1,,true
    x,1,3,true,4
    "x"y,1,4,true
    x,1,5,"true
steps:
  - type: ReadFromCsv
    config:
      path: in.csv
      schema: {properties: {id: {type: integer}, zip: {type: string}, ok: {type: boolean}}, required: [id]}
rows: [{id: 7, zip: "00501", ok: true}]
dead_letters:
  - {reason: schema_mismatch, msg: "field 'ok' should be a boolean, but is 'no'", payload: "x,1,2.0,no"}
  - {reason: schema_mismatch, msg: field 'id' is required}
  - {reason: unparsable, msg: "5 values, but only 4 columns"}
  - {reason: unparsable, msg: value 1 goes on after its closing quote}
  - {reason: unparsable, msg: never closed}
---
name: a required column is missing
beam: false
files: {in.csv: "a,c\n1,2\n"}
steps:
  - type: ReadFromCsv
    config: {path: in.csv, schema: {properties: {a: {type: integer}, b: {type: integer}}, required: [b]}}
fails: [in.csv has no column 'b']
---
name: no header, and nothing that says so
beam: false
files: {in.csv: "1,2\n3,4\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv, schema: {properties: {a: {type: integer}}}}}
fails: ["header: false"]
---
name: no header
beam: false
files: {in.csv: "1; x\n3;y\n"}
steps:
  - type: ReadFromCsv
    config:
      path: in.csv
      header: false
      keep_spaces: true
      schema: {properties: {a: {type: integer}, b: {type: string}}}
rows: [{a: 1, b: " x"}, {a: 3, b: y}]
---
name: a dead letter shows the columns that nothing reads
files: {in.csv: "a,b,c\n0,\"x,y\",1.5\n1,z,\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
  - {type: MapToFields, config: {language: python, fields: {q: 1 // a}}}
rows: [{q: 1}]
dead_letters: [{element: {a: 0, b: "x,y", c: 1.5}}]
---
name: a delimiter of two characters
beam: false
files: {in.csv: "a\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv, delimiter: "::"}}
refused: ["`delimiter` must be one ASCII character"]
---
name: a decimal comma in one file says nothing of another
beam: false
files: {de.csv: "k;v\na;2,5\nc;1.234", us.csv: "k,v\nb,1.234"}
steps:
  - {type: ReadFromCsv, config: {path: "*.csv"}}
rows: [{k: a, v: 2.5}, {k: b, v: 1.234}, {k: c, v: 1234.0}]
---
name: a comma in another column does not make thousands
beam: false
files: {in.csv: "k\tv\tnote\na\t1.234\t1,2\nb\t2.345\t3,4"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
refused: [in.csv has '1.234' in column 'v', "Add `decimal:"]
---
name: another column confirms a fraction
beam: false
files: {in.csv: "a;b\n1,234;2,5"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
rows: [{a: 1.234, b: 2.5}]
---
name: commas in a name and in every number
beam: false
files: {in.csv: "Name;Price, EUR\nAnn;1,5\nBob;2,5"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
rows: [{Name: Ann, "Price, EUR": 1.5}, {Name: Bob, "Price, EUR": 2.5}]
---
name: a header with only its last name is no title
beam: false
files: {in.csv: ",,total\nbob,x,a\nal,y,b"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
rows:
  - {"Unnamed: 0": bob, "Unnamed: 1": x, total: a}
  - {"Unnamed: 0": al, "Unnamed: 1": y, total: b}
---
name: a last column with values and no name
beam: false
files: {in.csv: "id,note,\n1,a,late\n2,b,"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv}}
rows: [{id: 1, note: a, "Unnamed: 2": late}, {id: 2, note: b, "Unnamed: 2": null}]
---
name: a schema ignores a last column with no name
beam: false
files: {in.csv: "id,\n1,late\n"}
steps:
  - {type: ReadFromCsv, config: {path: in.csv, schema: {properties: {id: {type: integer}}}}}
rows: [{id: 1}]
