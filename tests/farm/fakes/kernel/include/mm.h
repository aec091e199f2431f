#define BEHAVIOUR "sound"
