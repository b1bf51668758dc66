package messagejson

var ReadUsual = readUsual
