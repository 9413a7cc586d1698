; The Windows installer. build.py compiles it if Inno Setup's iscc is on the PATH.

[Setup]
AppId=Cubelens
AppName=Cubelens
AppVersion={#Version}
DefaultDirName={autopf}\Cubelens
DisableProgramGroupPage=yes
; Camera PCs are often locked down, so it installs for one user unless asked otherwise.
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
LicenseFile=..\LICENSE
OutputDir=..\dist
OutputBaseFilename=Cubelens-{#Version}-setup
UninstallDisplayIcon={app}\Cubelens.exe
WizardStyle=modern

[Tasks]
Name: desktopicon; Description: "{cm:CreateDesktopIcon}"; Flags: unchecked

[InstallDelete]
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "..\dist\Cubelens\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Cubelens"; Filename: "{app}\Cubelens.exe"
Name: "{autodesktop}\Cubelens"; Filename: "{app}\Cubelens.exe"; Tasks: desktopicon

[Run]
Filename: "{app}\Cubelens.exe"; Description: "{cm:LaunchProgram,Cubelens}"; Flags: nowait postinstall skipifsilent
