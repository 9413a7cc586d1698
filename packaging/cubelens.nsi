; The Windows installer. installer.py compiles it, and defines VERSION, APP, ICON, KILOBYTES, REMOVALS and OUT.

; Debian's NSIS can make a 64-bit installer, which also runs under a Wine that has no 32-bit half.
!if /FileExists "${NSISDIR}/Stubs/lzma_solid-amd64-unicode"
    Target amd64-unicode
!else
    Unicode true
!endif
SetCompressor /SOLID lzma
ManifestDPIAware true

!include LogicLib.nsh
!include MUI2.nsh

!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Cubelens"
!define UNINSTALLER "Uninstall Cubelens.exe"
!define SHORTCUT "$SMPROGRAMS\Cubelens.lnk"

Name "Cubelens"
BrandingText "Cubelens ${VERSION}"
OutFile "${OUT}"
; Camera PCs are often locked down, so it installs for one user.
RequestExecutionLevel user
InstallDir "$LOCALAPPDATA\Programs\Cubelens"
InstallDirRegKey HKCU "${KEY}" "InstallLocation"
AllowSkipFiles off

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\Cubelens.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "Cubelens will be removed. Your projects, plugins and other files are kept."
!define MUI_PAGE_CUSTOMFUNCTION_LEAVE RefuseTakenFolder
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows lets nobody write to a program that is running. It is never ended by force, since it may be in a batch.
!macro WaitUntilClosed PROGRAM
    ${DoWhile} ${FileExists} "${PROGRAM}"
        ClearErrors
        FileOpen $0 "${PROGRAM}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION \
                "Cubelens is running. Close it, then choose Retry." /SD IDCANCEL IDCANCEL`
            Abort "Cubelens is still running, so nothing was changed."
        ${EndIf}
    ${Loop}
!macroend

!macro WaitForPrograms FOLDER
    !insertmacro WaitUntilClosed "${FOLDER}\Cubelens.exe"
    !insertmacro WaitUntilClosed "${FOLDER}\cubelens-cli.exe"
!macroend

; Only the earlier version's own uninstaller knows its files. With _?= it runs in place, and so can be waited for.
!macro RemoveEarlier FOLDER
    ${If} ${FileExists} "${FOLDER}\${UNINSTALLER}"
        DetailPrint "Removing the earlier version"
        ClearErrors
        ExecWait '"${FOLDER}\${UNINSTALLER}" /S _?=${FOLDER}'
        ${If} ${Errors}
            Abort "The earlier version in ${FOLDER} could not be removed."
        ${EndIf}
        Delete "${FOLDER}\${UNINSTALLER}"
        RMDir "${FOLDER}"
    ${EndIf}
!macroend

Function RefuseTakenFolder
    ${If} ${FileExists} "$INSTDIR\${UNINSTALLER}"
        Return
    ${EndIf}
    ${If} ${FileExists} "$INSTDIR\_internal"
    ${OrIf} ${FileExists} "$INSTDIR\LICENSE"
    ${OrIf} ${FileExists} "$INSTDIR\THIRD-PARTY-LICENCES.txt"
        MessageBox MB_ICONEXCLAMATION "$INSTDIR holds files that Cubelens would replace. Choose another folder." /SD IDOK
        Abort
    ${EndIf}
FunctionEnd

Section
    Call RefuseTakenFolder ; a silent run has no pages
    ReadRegStr $1 HKCU "${KEY}" "InstallLocation"
    ${If} $1 == ""
        StrCpy $1 $INSTDIR
    ${EndIf}
    !insertmacro WaitForPrograms $1
    !insertmacro WaitForPrograms $INSTDIR

    ; A folder that cannot be written must be found while the earlier version is whole.
    CreateDirectory $INSTDIR
    ClearErrors
    GetTempFileName $2 $INSTDIR
    ${If} ${Errors}
        MessageBox MB_ICONSTOP "You cannot write to $INSTDIR. Start again, and choose a folder of your own." /SD IDOK
        Abort
    ${EndIf}
    Delete $2

    !insertmacro RemoveEarlier $1
    !insertmacro RemoveEarlier $INSTDIR

    ; The uninstaller comes first, so that an installation that breaks off can be removed or repeated.
    SetOutPath $INSTDIR
    WriteUninstaller "$INSTDIR\${UNINSTALLER}"
    WriteRegStr HKCU "${KEY}" "DisplayName" "Cubelens"
    WriteRegStr HKCU "${KEY}" "DisplayVersion" "${VERSION}"
    WriteRegStr HKCU "${KEY}" "DisplayIcon" "$INSTDIR\Cubelens.exe"
    WriteRegStr HKCU "${KEY}" "InstallLocation" "$INSTDIR"
    WriteRegStr HKCU "${KEY}" "UninstallString" '"$INSTDIR\${UNINSTALLER}"'
    WriteRegStr HKCU "${KEY}" "QuietUninstallString" '"$INSTDIR\${UNINSTALLER}" /S'
    WriteRegDWORD HKCU "${KEY}" "EstimatedSize" ${KILOBYTES}
    WriteRegDWORD HKCU "${KEY}" "NoModify" 1
    WriteRegDWORD HKCU "${KEY}" "NoRepair" 1
    File /r "${APP}\*"

    SetOutPath $DOCUMENTS ; this is the shortcut's working folder, which must not be the app's own
    CreateShortcut "${SHORTCUT}" "$INSTDIR\Cubelens.exe"
SectionEnd

Section Uninstall
    !insertmacro WaitForPrograms $INSTDIR
    ; Each file is named, and RMDir takes only empty folders, so whatever else lies here stays.
    !include /CHARSET=UTF8 "${REMOVALS}"
    Delete "$INSTDIR\${UNINSTALLER}"
    RMDir $INSTDIR
    Delete "${SHORTCUT}"
    DeleteRegKey HKCU "${KEY}"
SectionEnd
